// A log as a list of batches, and all else about it worked out from that list alone.
import { setInt32 } from "../../../src/base/bytes.ts";
import * as header from "../../../src/protocol/records/batch.ts";
import { buildBatch } from "../../../src/protocol/records/build.ts";
import { buildMarker, markerIn } from "../../../src/protocol/records/marker.ts";
import type { Random } from "../world/random.ts";

export const endOf = (batch: Uint8Array) => header.lastOffsetOf(batch) + 1;

export function stateOf(batches: readonly Buffer[]) {
  const producers = new Map();
  const transactions: { producerId: number; firstOffset: number; markerOffset: number; isAborted: boolean }[] = [];
  for (const batch of batches) {
    const [id, epoch] = [header.producerIdOf(batch), header.producerEpochOf(batch)];
    if (id < 0) continue;
    const baseOffset = header.baseOffsetOf(batch);
    const producer = producers.get(id) ?? { id, coordinatorEpoch: -1, seenAtMs: 0 };
    if (producer.epoch !== epoch) Object.assign(producer, { epoch, batches: [] });
    producer.lastOffset = header.lastOffsetOf(batch);
    producer.lastTimestampMs = header.maxTimestampOf(batch);
    producers.set(id, producer);
    const open = transactions.find((it) => it.producerId === id && it.markerOffset === Infinity);
    if (header.isControl(batch)) {
      const { committed, coordinatorEpoch } = markerIn(batch)!;
      producer.coordinatorEpoch = coordinatorEpoch;
      if (open) Object.assign(open, { markerOffset: baseOffset, isAborted: !committed });
      continue;
    }
    const [firstSequence, lastOffsetDelta] = [header.baseSequenceOf(batch), header.lastOffsetDeltaOf(batch)];
    const produced = { firstSequence, lastOffsetDelta, baseOffset, timestampMs: producer.lastTimestampMs };
    producer.batches = [...producer.batches, produced].slice(-5);
    if (header.isTransactional(batch) && !open) {
      transactions.push({ producerId: id, firstOffset: baseOffset, markerOffset: Infinity, isAborted: false });
    }
  }
  const aborts = transactions
    .filter((it) => it.isAborted)
    .map(({ producerId, firstOffset, markerOffset }) => ({ producerId, firstOffset, markerOffset }));
  return { producers, transactions, aborts };
}

/** What a leader, perhaps a compacted one, might have next. Producers 0 and 1 are transactional. */
export function nextBatch(
  random: Random,
  earlier: Buffer[],
  endOffset: number,
  leaderEpoch: number,
  gapChance: number,
) {
  const gap = random.chance(0.05) ? 2 ** 31 + 5 : random.integer(1, 9);
  const baseOffset = endOffset + (random.chance(gapChance) ? gap : 0);
  const timestampMs = 1_000_000 + 10 * earlier.length + random.integer(0, 200);
  const producerId = random.pick([-1, -1, -1, 0, 0, 1, 2, 2, 2, 3]);
  const known = stateOf(earlier).producers.get(producerId);
  const producerEpoch = producerId < 0 ? -1 : (known?.epoch ?? 0) + Number(random.chance(0.15));
  const transactional = producerId === 0 || producerId === 1;
  if (transactional && random.chance(0.35)) {
    const marker = { producerId, producerEpoch, committed: random.chance(0.5), coordinatorEpoch: leaderEpoch };
    const batch = buildMarker(marker, timestampMs);
    header.stampBatch(batch, baseOffset, leaderEpoch);
    return batch;
  }
  const last = known?.epoch === producerEpoch ? known.batches.at(-1) : undefined;
  const baseSequence = producerId < 0 ? -1 : last ? last.firstSequence + last.lastOffsetDelta + 1 : 0;
  const count = random.chance(gapChance) ? 0 : random.integer(1, 4);
  const records = Array.from({ length: count }, () => ({ value: random.bytes(Math.round(random.magnitude(1, 500))) }));
  const options = { baseOffset, leaderEpoch, timestampMs, producerId, producerEpoch, baseSequence, transactional };
  const batch = buildBatch(records, options);
  if (count > 0) return batch;
  setInt32(batch, header.LAST_OFFSET_DELTA_AT, random.integer(0, 3));
  header.renewCrc(batch);
  return batch;
}
