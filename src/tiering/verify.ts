import { forEachLimited } from "../base/concurrency.ts";
import type { ObjectStore } from "../base/object-store.ts";
import { type Finding, InspectionError } from "../log/inspection/finding.ts";
import type { VerifyProgress } from "../log/inspection/verify.ts";
import { partitionDirectoryName } from "../log/names.ts";
import type { MetadataImage } from "../metadata/image.ts";
import type { RemoteSegment } from "../metadata/tiers/remote-log.ts";
import { batchSizeOf } from "../protocol/records/batch.ts";
import { has, wrongStore } from "./bucket.ts";
import { downloadBlocks, downloadIndex, isObjectAtFault } from "./download.ts";
import { markerKey, objectKey, partitionFolder } from "./layout.ts";

const SEGMENTS_AT_ONCE = 8;
const BLOCKS_AT_ONCE = 8;

export interface RemoteTarget {
  readonly store: ObjectStore;
  /** The metadata as it is now. */
  image(): Promise<MetadataImage>;
  /** Whether to check the partition with that directory name. */
  isWanted(name: string): boolean;
}

interface Stored {
  readonly name: string;
  readonly folder: string;
  readonly segment: RemoteSegment;
}

/** Downloads and checks every recorded segment. What retention deletes meanwhile is no finding. */
export async function verifyRemote(target: RemoteTarget, progress: VerifyProgress): Promise<Finding[]> {
  const { store } = target;
  const { signal } = new AbortController();
  const image = await target.image();
  const all = storedIn(image).filter(({ name }) => target.isWanted(name));
  const marker = markerKey(image.clusterId, image.tiers.storeId ?? "");
  if (all.length > 0 && !(await has(store, marker, signal)))
    throw new InspectionError(`Nothing was checked: ${wrongStore(marker)}.`);
  progress.logCount += new Set(all.map(({ name }) => name)).size;
  for (const { segment } of all) progress.totalBytes += segment.sizeBytes;

  const findings = new Map<string, Finding>();
  await forEachLimited(all, SEGMENTS_AT_ONCE, async (stored) => {
    const { name, segment } = stored;
    try {
      await check(store, stored, progress, signal);
    } catch (error) {
      if (!isObjectAtFault(error)) throw error;
      const reason = `remote offsets ${segment.baseOffset} to ${segment.endOffset - 1}: ${error.message.replace(/\.$/, "")}`;
      findings.set(keyOf(stored), { severity: "damage", path: name, reason });
    }
  });
  return findings.size === 0 ? [] : storedIn(await target.image()).flatMap((it) => findings.get(keyOf(it)) ?? []);
}

async function check(store: ObjectStore, stored: Stored, progress: VerifyProgress, signal: AbortSignal): Promise<void> {
  const { blocks } = await downloadIndex(store, stored.folder, stored.segment, signal);
  for (let first = 0; first < blocks.length; first += BLOCKS_AT_ONCE) {
    const some = blocks.slice(first, first + BLOCKS_AT_ONCE);
    const bytes = Buffer.allocUnsafe(some.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0));
    await downloadBlocks(store, keyOf(stored), some, bytes, signal);
    for (let at = 0; at < bytes.length; at += batchSizeOf(bytes, at)) progress.batchCount++;
    progress.sizeBytes += bytes.length;
  }
}

function keyOf({ folder, segment }: Stored): string {
  return objectKey(folder, segment, ".log");
}

function storedIn({ clusterId, topicsById, tiers }: MetadataImage): Stored[] {
  return tiers.topicIds().flatMap((topicId) => {
    const topic = topicsById.get(topicId)!;
    return topic.partitions.flatMap((_, partition) => {
      const name = partitionDirectoryName(topic.name, partition);
      const folder = partitionFolder(clusterId, { topicId, partition, generation: tiers.generationOf(topicId)! });
      const remote = tiers.logOf({ topicId, partition })!;
      const all = Array.from({ length: remote.count }, (_, index) => ({
        name,
        folder,
        segment: remote.segment(index),
      }));
      return all.filter(({ segment }) => segment.sizeBytes > 0);
    });
  });
}
