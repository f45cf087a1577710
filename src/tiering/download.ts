// Nothing leaves here unchecked. Both throw `DamageError` or `ObjectStoreError`.
import { crc32cOfRange } from "../base/crc32c.ts";
import { type ObjectStore, ObjectStoreError } from "../base/object-store.ts";
import { DamageError } from "../log/segment/segment-file.ts";
import type { SegmentName } from "../metadata/tiers/remote-log.ts";
import { objectKey } from "./layout.ts";
import { type Block, decodeIndex, type SegmentIndex } from "./segment-index.ts";

export async function downloadIndex(
  store: ObjectStore,
  folder: string,
  segment: SegmentName & { readonly indexBytes: number },
  signal: AbortSignal,
): Promise<SegmentIndex> {
  const key = objectKey(folder, segment, ".index");
  const bytes = Buffer.allocUnsafeSlow(segment.indexBytes);
  return decodeIndex(bytes.subarray(0, await store.get(key, 0, bytes, signal)), key, segment);
}

/** Fills `into`, which is as long as these neighbouring blocks together. */
export async function downloadBlocks(
  store: ObjectStore,
  key: string,
  blocks: readonly Block[],
  into: Uint8Array,
  signal: AbortSignal,
): Promise<void> {
  const from = blocks[0]!.position;
  const readBytes = await store.get(key, from, into, signal);
  for (const { position, sizeBytes, crc } of blocks) {
    const end = position - from + sizeBytes;
    if (end > readBytes) throw new DamageError(`The object ${key} is shorter than what was uploaded.`);
    if (crc32cOfRange(into, position - from, end) !== crc) {
      throw new DamageError(`The object ${key} is damaged between bytes ${position} and ${position + sizeBytes}.`);
    }
  }
}

/** Whether the object itself is damaged or gone, so that waiting for the store will not help. */
export function isObjectAtFault(error: unknown): error is DamageError | ObjectStoreError {
  return error instanceof DamageError || (error instanceof ObjectStoreError && error.fault === "missing");
}
