// Numbered records, written and read over a real connection.
import { expect } from "vitest";
import { buildBatch } from "../../../src/protocol/records/build.ts";
import { readBatches } from "../../../src/protocol/records/read.ts";
import {
  ACKS_ALL,
  type Client,
  createTopic,
  fetch,
  produce,
  type Settings,
} from "../../simulation/workload/requests.ts";

export interface Written {
  readonly topic: { readonly id: string; readonly name: string };
  readonly index: number;
  /** The keys of the acknowledged records, by offset. */
  readonly keys: string[];
}

let keyCount = 0;

export async function newTopic(
  client: Client,
  name: string,
  count: number,
  settings: Settings = {},
): Promise<Written[]> {
  const { error, topicId } = await createTopic(client, name, count, settings);
  expect(error).toBe(0);
  const topic = { id: topicId, name };
  return Array.from({ length: count }, (_, index) => ({ topic, index, keys: [] }));
}

/** One record to each partition. Returns the refusals. */
export async function write(client: Client, partitions: readonly Written[], sizeBytes: number) {
  const batches = partitions.map((partition) => {
    const key = String(keyCount++);
    const record = { key: Buffer.from(key), value: Buffer.alloc(sizeBytes, key), timestampMs: Date.now() };
    return { partition, key, bytes: buildBatch([record]) };
  });
  const results = await produce(client, ACKS_ALL, batches);
  for (const [i, { error, baseOffset }] of results.entries()) {
    if (error === 0) partitions[i]!.keys[baseOffset] = batches[i]!.key;
  }
  return results.filter(({ error }) => error !== 0);
}

export async function expectReadable(client: Client, partitions: readonly Written[]): Promise<void> {
  const check = async (partition: Written) => {
    const read: string[] = [];
    while (read.length < partition.keys.length) {
      const { error, records } = await fetch(client, partition, read.length);
      if (error !== 0 || records!.length === 0) throw new Error(`Partition ${partition.index} gave error ${error}.`);
      for (const batch of readBatches(records!))
        read.push(...batch.records.map(({ key }) => Buffer.from(key!).toString()));
    }
    // A record whose outcome was unknown may be there too.
    return partition.keys.every((key, offset) => read[offset] === key);
  };
  expect(await Promise.all(partitions.map(check))).not.toContain(false);
}
