import { randomBytes } from "node:crypto";
import { KIB } from "../../src/base/bytes.ts";
import { renewCrc } from "../../src/protocol/records/batch.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import type { Topic } from "../runner/topic.ts";
import { Connection } from "./connection.ts";
import { produceFrame, readProduceReply } from "./messages.ts";

const BATCH_BYTES = 16 * KIB;
const BATCHES_PER_WRITE = 64;
const KEY_PREFIX = "customer/id:";
/** About this many records have each key. */
const RECORDS_PER_KEY = 4;

/** Writes that much to partition 0, with 16-byte keys drawn at random. Returns the number of records. */
export async function fillWithKeys(topic: Topic, sizeBytes: number, valueBytes: number): Promise<number> {
  const count = Math.floor(BATCH_BYTES / (valueBytes + 25));
  const records = Array.from({ length: count }, () => ({ key: `${KEY_PREFIX}0000`, value: randomBytes(valueBytes) }));
  const batch = buildBatch(records, { timestampMs: Date.now() });
  const idPositions = [];
  for (let at = 0; idPositions.length < count;)
    idPositions.push((at = batch.indexOf(KEY_PREFIX, at) + KEY_PREFIX.length));
  const batchCount = Math.ceil(sizeBytes / batch.length / BATCHES_PER_WRITE) * BATCHES_PER_WRITE;
  const keyCount = (batchCount * count) / RECORDS_PER_KEY;

  const frame = produceFrame(topic, [0], batch);
  const batchAt = frame.indexOf(batch);
  const connection = await Connection.open(topic.server.bootstrap, 64 * KIB);
  for (let sent = 0; sent < batchCount; sent += BATCHES_PER_WRITE) {
    const frames = Buffer.alloc(BATCHES_PER_WRITE * frame.length, frame);
    for (let start = batchAt; start < frames.length; start += frame.length) {
      for (const at of idPositions) frames.writeUInt32BE(Math.floor(Math.random() * keyCount), start + at);
      renewCrc(frames.subarray(start, start + batch.length));
    }
    let answered = 0;
    connection.write(frames);
    await connection.listen({
      reply: (reader) => void (answered += readProduceReply(reader)),
      afterReplies: () => answered < BATCHES_PER_WRITE,
    });
  }
  connection.close();
  return batchCount * count;
}
