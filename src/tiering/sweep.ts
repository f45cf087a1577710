// Deleting objects. Only two kinds ever go: those that a partition's remote log has passed without them, and those
// of a generation that the metadata has discarded. Whatever the metadata knows nothing of is left alone.
import { messageOf } from "../base/errors.ts";
import { pagesOf } from "../base/object-store.ts";
import type { Generation } from "../metadata/tiers/tiers.ts";
import type { Bucket } from "./bucket.ts";
import { generationFolder, KEEP_NAME, segmentNamedBy } from "./layout.ts";
import type { Term } from "./term.ts";

/**
 * Deletes a partition's expired objects and, if `isWhole`, its orphans. Returns the end offset that the remote log
 * must reach before there is another orphan to delete. No upload of this term may be under way.
 */
export async function sweepPartition(term: Term, isWhole: boolean): Promise<number> {
  const { bucket, folder, signal, lead } = term;
  const { store } = bucket;
  let keepsOrphans = !isWhole;
  let nextEndOffset = Infinity;
  for await (const { objects } of pagesOf(store, { prefix: folder }, signal)) {
    const { remote } = term;
    const doomed = [];
    let isPastStart = false;
    for (const { key } of objects) {
      keepsOrphans ||= key === folder + KEEP_NAME;
      const name = segmentNamedBy(folder, key);
      if (name === undefined) continue;
      isPastStart = name.baseOffset >= remote.startOffset;
      if (name.endOffset > remote.endOffset) nextEndOffset = Math.min(nextEndOffset, name.endOffset);
      else if (name.endOffset <= remote.startOffset || !(keepsOrphans || remote.has(name))) doomed.push(key);
    }
    await bucket.delete(doomed, signal);
    if (isPastStart && keepsOrphans) break;
  }
  for (const unfinished of isWhole ? await store.unfinishedUploads(folder, signal) : []) {
    const leaderEpoch = segmentNamedBy(folder, unfinished.key)?.leaderEpoch ?? Infinity;
    if (leaderEpoch <= lead.leaderEpoch) await store.abortUpload(unfinished, signal);
  }
  return nextEndOffset;
}

/** Clears away the objects of topics that were deleted, or whose tiering was turned off. The controller does that, twice. */
export class DiscardSweeper {
  readonly #bucket: Bucket;
  /** By folder. */
  #firstSweptAtMs = new Map<string, number>();
  #isBusy = false;

  constructor(bucket: Bucket) {
    this.#bucket = bucket;
  }

  wake(): void {
    const bucket = this.#bucket;
    const { metadata, nodeId } = bucket.world;
    const discards = metadata.image.tiers.discards();
    if (this.#isBusy || discards.length === 0 || !bucket.isConfigured || metadata.controllerId !== nodeId) return;
    this.#isBusy = true;
    void this.#sweepAll(discards)
      .catch((error: unknown) =>
        bucket.failed("deleteErrors", `The objects of deleted topics stay for now: ${messageOf(error)}.`),
      )
      .finally(() => (this.#isBusy = false));
  }

  async #sweepAll(discards: readonly Generation[]): Promise<void> {
    const bucket = this.#bucket;
    const { host, metadata, tuning } = bucket.world;
    await bucket.prove();
    for (const discard of discards) {
      const folder = generationFolder(bucket.clusterId, discard);
      const firstAtMs = this.#firstSweptAtMs.get(folder);
      if (firstAtMs !== undefined && host.clock.elapsedMs() < firstAtMs + tuning.remoteSweepPeriodMs) continue;
      await this.#empty(folder);
      if (firstAtMs === undefined) {
        this.#firstSweptAtMs.set(folder, host.clock.elapsedMs());
      } else {
        await metadata.change(() => ({ records: [{ type: "tier-discard", ...discard, isSwept: true }], result: 0 }));
        this.#firstSweptAtMs.delete(folder);
      }
    }
  }

  async #empty(prefix: string): Promise<void> {
    const bucket = this.#bucket;
    const { store, signal } = bucket;
    for (const unfinished of await store.unfinishedUploads(prefix, signal)) await store.abortUpload(unfinished, signal);
    for await (const { objects } of pagesOf(store, { prefix }, signal)) {
      await bucket.delete(
        objects.map(({ key }) => key),
        signal,
      );
    }
  }
}
