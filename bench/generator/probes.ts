import { KIB } from "../../src/base/bytes.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { WireClient } from "../../test/support/wire-client.ts";
import { checkError, type Topic } from "../runner/topic.ts";
import { Connection } from "./connection.ts";
import { fetchFrame, PARTITION_FETCH_BYTES, randomBatch, readFetchReply } from "./messages.ts";

/** Sends a record about every millisecond, whether or not the last was answered, until the work ends. */
export async function timeProduce({ server, id }: Topic, work: Promise<unknown>): Promise<number[]> {
  const client = await WireClient.connect(server.bootstrap);
  const topicData = [{ topicId: id, partitionData: [{ index: 0, records: randomBatch(1, 100) }] }];
  const timeOne = async (): Promise<number> => {
    const sentAtMs = performance.now();
    const { responses } = await client.call(Produce, Produce.maxVersion, { acks: -1, timeoutMs: 60_000, topicData });
    checkError("Produce", responses[0]!.partitionResponses[0]!.error);
    return performance.now() - sentAtMs;
  };
  const samples = [timeOne()];
  const timer = setInterval(() => samples.push(timeOne()), 1);
  await work.finally(() => clearInterval(timer));
  return Promise.all(samples).finally(() => client.close());
}

/** Reads partition 0 from its start, one fetch at a time. `pace` is awaited after each, with the bytes so far. */
export async function readAll(topic: Topic, recordCount: number, pace?: (sizeBytes: number) => unknown): Promise<void> {
  const connection = await Connection.open(topic.server.bootstrap, PARTITION_FETCH_BYTES + 64 * KIB);
  const offsets = new Map([[0, 0]]);
  for (let sizeBytes = 0; offsets.get(0)! < recordCount; await pace?.(sizeBytes)) {
    sizeBytes += await connection.call(fetchFrame(topic, offsets), (reader) => readFetchReply(reader, offsets));
  }
  connection.close();
}
