// The generator's requests, and the checks on their replies. It uses the newest versions, as Java's clients do.
import { randomBytes } from "node:crypto";
import { MIB } from "../../src/base/bytes.ts";
import { readResponse } from "../../src/protocol/framing.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import type { Reader } from "../../src/protocol/reader.ts";
import { baseOffsetOf, batchSizeOf, lastOffsetOf, LOG_OVERHEAD_BYTES } from "../../src/protocol/records/batch.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { requestFrame } from "../../test/support/wire-client.ts";
import { checkError, type Topic } from "../runner/topic.ts";

export const PARTITION_FETCH_BYTES = MIB;

const ACKS_ALL = -1;
const clientId = "bench";

/** Uncompressed, with random values and no keys. */
export function randomBatch(recordCount: number, recordBytes: number): Buffer {
  const timestampMs = Date.now();
  return buildBatch(Array.from({ length: recordCount }, () => ({ value: randomBytes(recordBytes), timestampMs })));
}

/** Sends the batch to each of the partitions. */
export function produceFrame(topic: Topic, partitions: readonly number[], batch: Buffer, correlationId = 0): Buffer {
  const topicData = [{ topicId: topic.id, partitionData: partitions.map((index) => ({ index, records: batch })) }];
  const body = { acks: ACKS_ALL, timeoutMs: 60_000, topicData };
  return requestFrame(Produce, Produce.maxVersion, body, { correlationId, clientId });
}

/** Returns how many batches the reply acknowledges. */
export function readProduceReply(reader: Reader, correlationId = 0): number {
  if (reader.int32() !== correlationId) throw new Error("Produce replies came out of order.");
  const { partitionResponses } = readResponse(reader, Produce, Produce.maxVersion).responses[0]!;
  for (const { error } of partitionResponses) checkError("Produce", error);
  return partitionResponses.length;
}

/** `offsets` maps each partition to where it is read from. The fetch has no session, and waits for one byte. */
export function fetchFrame(topic: Topic, offsets: ReadonlyMap<number, number>): Buffer {
  const partitions = [...offsets].map(([partition, fetchOffset]) => ({
    partition,
    fetchOffset,
    partitionMaxBytes: PARTITION_FETCH_BYTES,
  }));
  const topics = [{ topicId: topic.id, partitions }];
  const body = { maxWaitMs: 10_000, minBytes: 1, maxBytes: 50 * MIB, isolationLevel: 0, topics };
  return requestFrame(Fetch, Fetch.maxVersion, body, { clientId });
}

/** Moves `offsets` past the reply's whole batches, and returns their size. A cut batch at the end is not counted. */
export function readFetchReply(reader: Reader, offsets: Map<number, number>): number {
  reader.int32();
  const response = readResponse(reader, Fetch, Fetch.maxVersion);
  checkError("Fetch", response.error);
  let totalBytes = 0;
  for (const { error, partitionIndex, records } of response.responses[0]!.partitions) {
    checkError("Fetch", error);
    const batches = records!;
    let offset = offsets.get(partitionIndex)!;
    let at = 0;
    while (at + LOG_OVERHEAD_BYTES <= batches.length && at + batchSizeOf(batches, at) <= batches.length) {
      if (baseOffsetOf(batches, at) !== offset) throw new Error(`A fetch did not return offset ${offset} in its turn.`);
      offset = lastOffsetOf(batches, at) + 1;
      at += batchSizeOf(batches, at);
    }
    if (at === 0) throw new Error(`A fetch returned nothing from offset ${offset}.`);
    offsets.set(partitionIndex, offset);
    totalBytes += at;
  }
  return totalBytes;
}
