// What a broker holds, as seen without any client library.
import { expect } from "vitest";
import { INT32_MAX } from "../../src/base/bytes.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { ListOffsets } from "../../src/protocol/messages/list-offsets.ts";
import { type DecodedBatch, readBatches } from "../../src/protocol/records/read.ts";
import { WireClient } from "./wire-client.ts";

async function connected<T>(bootstrap: string, action: (client: WireClient) => Promise<T>): Promise<T> {
  const client = await WireClient.connect(bootstrap);
  return action(client).finally(() => client.close());
}

export async function createTopic(
  bootstrap: string,
  name: string,
  settings: Record<string, string> = {},
): Promise<void> {
  const configs = Object.entries(settings).map(([name, value]) => ({ name, value }));
  const topics = [{ name, numPartitions: 1, replicationFactor: 1, assignments: [], configs }];
  const reply = await connected(bootstrap, (client) => client.call(CreateTopics, 7, { topics, validateOnly: false }));
  expect(reply.topics).toMatchObject([{ error: 0 }]);
}

/** Of partition 0. */
export async function endOffset(bootstrap: string, name: string): Promise<number> {
  const request = { replicaId: -1, topics: [{ name, partitions: [{ partitionIndex: 0, timestamp: -1 }] }] };
  const reply = await connected(bootstrap, (client) => client.call(ListOffsets, 7, request));
  return reply.topics[0]!.partitions[0]!.offset;
}

/** Of partition 0. */
export function storedBatches(bootstrap: string, topic: string): Promise<DecodedBatch[]> {
  return connected(bootstrap, async (client) => {
    let batches: DecodedBatch[] = [];
    for (;;) {
      const fetchOffset = (batches.at(-1)?.lastOffset ?? -1) + 1;
      const topics = [{ topic, partitions: [{ partition: 0, fetchOffset, partitionMaxBytes: INT32_MAX }] }];
      const { responses } = await client.call(Fetch, 12, { maxWaitMs: 0, minBytes: 0, isolationLevel: 0, topics });
      const { error, records } = responses[0]!.partitions[0]!;
      expect(error).toBe(0);
      if (records!.length === 0) return batches;
      batches = batches.concat(readBatches(records!));
    }
  });
}
