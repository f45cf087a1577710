// The control batch that ends a producer's transaction in a partition.
import { getInt16, getInt32, view } from "../../base/bytes.ts";
import { batchSizeOf, producerEpochOf, producerIdOf } from "./batch.ts";
import { buildBatch } from "./build.ts";
import { readBatch } from "./read.ts";

const ABORT = 0;
const COMMIT = 1;

export const MAX_PRODUCER_EPOCH = 0x7fff;

export interface Marker {
  readonly producerId: number;
  readonly producerEpoch: number;
  readonly committed: boolean;
  readonly coordinatorEpoch: number;
}

/** The key is a version and a type, and the value a version and the coordinator's epoch. Both versions are 0. */
export function buildMarker(marker: Marker, timestampMs: number): Buffer {
  const { producerId, producerEpoch } = marker;
  const fields = Buffer.allocUnsafe(10).fill(0);
  fields.writeInt16BE(marker.committed ? COMMIT : ABORT, 2);
  fields.writeInt32BE(marker.coordinatorEpoch, 6);
  const record = { key: view(fields, 0, 4), value: view(fields, 4, 10) };
  return buildBatch([record], { timestampMs, producerId, producerEpoch, transactional: true, control: true });
}

/** Reads a control batch. Returns undefined for one of another type, or one that compaction has emptied. */
export function markerIn(bytes: Uint8Array, at = 0): Marker | undefined {
  const record = readBatch(view(bytes, at, at + batchSizeOf(bytes, at))).records[0];
  if (!record?.key || !record.value) return undefined;
  const type = getInt16(record.key, 2);
  if (type !== ABORT && type !== COMMIT) return undefined;
  return {
    producerId: producerIdOf(bytes, at),
    producerEpoch: producerEpochOf(bytes, at),
    committed: type === COMMIT,
    coordinatorEpoch: getInt32(record.value, 2),
  };
}
