import { messageOf } from "../base/errors.ts";
import { randomUuid } from "../base/uuid.ts";
import type { Checkpointer } from "./checkpointer.ts";
import type { Log } from "./log.ts";
import { INDEX_SUFFIXES } from "./names.ts";
import type { Segment } from "./segment.ts";
import type { Storage } from "./storage.ts";

/**
 * Takes segments out of logs, and puts compacted ones in. The checkpoint decides: no file is renamed or removed until
 * one that has the change is durable, and start-up finishes whatever a crash interrupted (see `leftovers.ts`).
 */
export class Housekeeper {
  readonly #storage: Storage;
  readonly #checkpointer: Checkpointer;
  /** Files that replies under way may still read. */
  #doomed: { log: Log; segment: Segment; paths: string[]; removeAtMs: number }[] = [];

  constructor(storage: Storage, checkpointer: Checkpointer) {
    this.#storage = storage;
    this.#checkpointer = checkpointer;
  }

  /** Raises the start offset, to at most the high watermark. Readers see it at once; it is durable when this resolves. */
  async trim(log: Log, startOffset: number): Promise<void> {
    log.writeOut();
    log.startOffset = Math.max(log.startOffset, startOffset);
    if (log.startOffset === log.endOffset && log.active.file.sizeBytes > 0) log.roll(log.endOffset);
    const dropped = log.segments.splice(0, log.segmentIndexOf(log.startOffset));
    for (const segment of dropped) log.obsolete.add(segment);
    await this.#checkpointer.persist(log, () => {
      for (const segment of dropped) this.#discard(log, segment, true);
    });
  }

  /**
   * Puts a segment from `Segment.compacted` in the place of the closed, neighbouring ones that it was made from. Returns
   * false, having removed it, if any of those has left the log meanwhile.
   */
  async replace(log: Log, sources: readonly Segment[], compacted: Segment): Promise<boolean> {
    const first = log.segments.indexOf(sources[0]!);
    if (log.retired || !sources.every((segment, i) => first >= 0 && log.segments[first + i] === segment)) {
      compacted.retire();
      if (!log.retired) await this.#storage.host.disk.remove(compacted.file.path);
      return false;
    }
    log.segments.splice(first, sources.length, compacted);
    for (const segment of sources) log.obsolete.add(segment);
    await this.#checkpointer.persist(log, () => {
      for (const segment of sources) this.#discard(log, segment, segment.baseOffset !== compacted.baseOffset);
      compacted.file.moveTo(log.directory.segmentPath(compacted.baseOffset, ".log"));
    });
    return true;
  }

  /** Removes the files whose `file.delete.delay.ms` has passed or, when space is short or the broker stops, all. */
  async sweep(all: boolean): Promise<void> {
    const { clock, disk, logger } = this.#storage.host;
    const nowMs = all ? Infinity : clock.elapsedMs();
    const due = this.#doomed.filter((it) => it.removeAtMs <= nowMs);
    this.#doomed = this.#doomed.filter((it) => it.removeAtMs > nowMs);
    for (const { log, segment, paths } of due) {
      log.obsolete.delete(segment);
      segment.retire();
      for (const path of paths) {
        await disk
          .remove(path)
          .catch((error: unknown) => logger.warn(`${path} was not removed (${messageOf(error)}).`));
      }
    }
  }

  /** The new names are unique, so that removing them later cannot hit a file of another topic of the same name. */
  #discard(log: Log, segment: Segment, withIndexes: boolean): void {
    const { host } = this.#storage;
    const doomedPath = (path: string): string => `${path}.${randomUuid(host)}.deleted`;
    if (host.disk.sizeOf(segment.file.path) !== undefined) segment.file.moveTo(doomedPath(segment.file.path));
    const indexPaths = (withIndexes ? INDEX_SUFFIXES : [])
      .map((suffix) => log.directory.segmentPath(segment.baseOffset, suffix))
      .filter((path) => host.disk.sizeOf(path) !== undefined)
      .map((path) => {
        const doomed = doomedPath(path);
        host.disk.rename(path, doomed);
        return doomed;
      });
    const paths = segment.file.path.endsWith(".deleted") ? [segment.file.path, ...indexPaths] : indexPaths;
    const removeAtMs = host.clock.elapsedMs() + log.settings["file.delete.delay.ms"];
    this.#doomed.push({ log, segment, paths, removeAtMs });
  }
}
