// Writes and reads keyed records, for logs from which records may vanish.
import assert from "node:assert/strict";
import { DeleteRecords } from "../../../src/protocol/messages/delete-records.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { markerIn } from "../../../src/protocol/records/marker.ts";
import { type BatchOptions, buildBatch, type NewRecord } from "../../../src/protocol/records/build.ts";
import { batchesIn, type DecodedBatch, readBatch } from "../../../src/protocol/records/read.ts";
import { ACKS_ALL, type Client, EARLIEST, LATEST, listOffset, produce, type Target } from "../workload/requests.ts";

export interface Entry {
  readonly offset: number;
  readonly timestampMs: number;
  readonly key: string | null;
  readonly value: string | null;
}

export function entriesOf({ records }: DecodedBatch): Entry[] {
  const text = (bytes: Buffer | null) => bytes?.toString() ?? null;
  return records.map(({ offset, timestampMs, key, value }) => ({
    offset,
    timestampMs,
    key: text(key),
    value: text(value),
  }));
}

/** Returns what a consumer should see of it. */
export async function write(client: Client, partition: Target, records: NewRecord[], options: BatchOptions) {
  const bytes = buildBatch(records, options);
  const { error, baseOffset } = (await produce(client, ACKS_ALL, [{ partition, bytes }]))[0]!;
  assert.equal(error, 0, "Produce");
  return entriesOf(readBatch(buildBatch(records, { ...options, baseOffset })));
}

export async function deleteRecords(client: Client, { topic, index }: Target, offset: number) {
  const topics = [{ name: topic.name, partitions: [{ partitionIndex: index, offset }] }];
  return (await client.call(DeleteRecords, 2, { topics, timeoutMs: 30_000 })).topics[0]!.partitions[0]!;
}

export async function bounds(client: Client, target: Target) {
  const start = (await listOffset(client, target, EARLIEST)).offset;
  return { start, end: (await listOffset(client, target, LATEST)).offset };
}

const OFFSET_OUT_OF_RANGE = 1;

/** Reads committed records as a consumer does, from the log's start until it is at the last stable offset. */
export async function consume(client: Client, target: Target, partitionMaxBytes = 2 ** 20) {
  const entries: Entry[] = [];
  const batches: DecodedBatch[] = [];
  let start = 0;
  let end = Infinity;
  for (let fetchOffset = 0; fetchOffset < end;) {
    const partitions = [{ partition: target.index, fetchOffset, partitionMaxBytes }];
    const request = {
      maxWaitMs: 0,
      minBytes: 0,
      isolationLevel: 1,
      topics: [{ topicId: target.topic.id, partitions }],
    };
    const reply = (await client.call(Fetch, 16, request)).responses[0]!.partitions[0]!;
    if (reply.error === OFFSET_OUT_OF_RANGE) {
      fetchOffset = start = (await listOffset(client, target, EARLIEST)).offset;
      continue;
    }
    assert.equal(reply.error, 0, "Fetch");
    end = Math.min(end, reply.lastStableOffset);
    const before = fetchOffset;
    const aborts = [...reply.abortedTransactions!];
    const aborting = new Set<number>();
    for (const bytes of batchesIn(reply.records!)) {
      const batch = readBatch(bytes);
      while (aborts.length > 0 && aborts[0]!.firstOffset <= batch.lastOffset) aborting.add(aborts.shift()!.producerId);
      if (batch.control && markerIn(bytes)?.committed === false) aborting.delete(batch.producerId);
      const isHidden = batch.control || (batch.transactional && aborting.has(batch.producerId));
      if (!isHidden) entries.push(...entriesOf(batch).filter(({ offset }) => offset >= fetchOffset));
      batches.push(batch);
      fetchOffset = batch.lastOffset + 1;
    }
    assert.ok(fetchOffset > before || fetchOffset >= end, `A consumer is stuck at offset ${before} of ${end}`);
  }
  return { start, end, entries: entries.filter(({ offset }) => offset >= start), batches };
}
