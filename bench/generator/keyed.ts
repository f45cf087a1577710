import { randomBytes } from "node:crypto";
import { KIB } from "../../src/base/bytes.ts";
import type { Compression } from "../../src/protocol/compression/names.ts";
import { BATCH_HEADER_BYTES } from "../../src/protocol/records/batch.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { packRecords } from "../../src/protocol/records/pack.ts";
import type { Topic } from "../runner/topic.ts";
import { Connection } from "./connection.ts";
import { produceFrame, readProduceReply } from "./messages.ts";

const BATCH_BYTES = 16 * KIB;
const BATCHES_PER_WRITE = 64;
const KEY_PREFIX = "customer/id:";

export interface KeyedShape {
  readonly valueBytes: number;
  /** The 16-byte keys are drawn at random from this many. */
  readonly keyCount: number;
  readonly compression: Compression;
}

/** About what a record takes before compression. */
export function recordBytesFor(valueBytes: number): number {
  return valueBytes + 25;
}

/** Writes at least that much to partition 0. Half of each value is random. Returns the number of records. */
export async function fillWithKeys(topic: Topic, sizeBytes: number, shape: KeyedShape): Promise<number> {
  const { valueBytes, keyCount, compression } = shape;
  const count = Math.floor(BATCH_BYTES / recordBytesFor(valueBytes));
  const value = (): Buffer => Buffer.concat([randomBytes(valueBytes / 2)], valueBytes);
  const records = Array.from({ length: count }, () => ({ key: `${KEY_PREFIX}0000`, value: value() }));
  const plain = buildBatch(records, { timestampMs: Date.now() });
  const idPositions: number[] = [];
  for (let at = 0; idPositions.length < count;)
    idPositions.push((at = plain.indexOf(KEY_PREFIX, at) + KEY_PREFIX.length));

  let sentBytes = 0;
  let recordCount = 0;
  const nextFrame = (): Buffer => {
    for (const at of idPositions) plain.writeUInt32BE(Math.floor(Math.random() * keyCount), at);
    const batch = packRecords(plain, plain.subarray(BATCH_HEADER_BYTES), compression);
    sentBytes += batch.length;
    recordCount += count;
    return produceFrame(topic, [0], batch);
  };
  const connection = await Connection.open(topic.server.bootstrap, 64 * KIB);
  while (sentBytes < sizeBytes) {
    let answered = 0;
    connection.write(Buffer.concat(Array.from({ length: BATCHES_PER_WRITE }, nextFrame)));
    await connection.listen({
      reply: (reader) => void (answered += readProduceReply(reader)),
      afterReplies: () => answered < BATCHES_PER_WRITE,
    });
  }
  connection.close();
  return recordCount;
}
