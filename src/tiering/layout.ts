// What a cluster keeps in its object store. See docs/storage-format.md.
import type { Uuid } from "../base/uuid.ts";
import type { PartitionId } from "../metadata/records.ts";
import type { SegmentName } from "../metadata/tiers/remote-log.ts";
import type { Generation } from "../metadata/tiers/tiers.ts";

export type Suffix = ".log" | ".index";

/** While a partition's folder has it, unrecorded objects stay until retention passes them. It is listed first. */
export const KEEP_NAME = "0-keep";

export function markerKey(clusterId: string, storeId: Uuid): string {
  return `${clusterId}/store-${storeId}`;
}

export function generationFolder(clusterId: string, { topicId, generation }: Generation): string {
  return `${clusterId}/${topicId}/${generation}/`;
}

export function partitionFolder(clusterId: string, id: Generation & PartitionId): string {
  return `${generationFolder(clusterId, id)}${id.partition}/`;
}

/** Keys sort by base offset. */
export function objectKey(folder: string, name: SegmentName, suffix: Suffix): string {
  const [base, end] = [name.baseOffset, name.endOffset].map((offset) => String(offset).padStart(20, "0"));
  return `${folder}${base}-${end}-${name.leaderEpoch}-${(name.nonce >>> 0).toString(16).padStart(8, "0")}${suffix}`;
}

/** Undefined for a key that is not one of ours. */
export function segmentNamedBy(folder: string, key: string): SegmentName | undefined {
  const [, base, end, epoch, nonce] =
    /^(\d{20})-(\d{20})-(\d+)-([\da-f]{8})\.(?:log|index)$/.exec(key.slice(folder.length)) ?? [];
  if (nonce === undefined) return undefined;
  return {
    baseOffset: Number(base),
    endOffset: Number(end),
    leaderEpoch: Number(epoch),
    nonce: Number.parseInt(nonce, 16) | 0,
  };
}
