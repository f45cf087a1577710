import { GroupedTask } from "../../base/concurrency.ts";
import { messageOf } from "../../base/errors.ts";
import { randomUuid } from "../../base/uuid.ts";
import type { Checkpointer } from "./checkpointer.ts";
import { keepHighWatermarkInside } from "../commit/marks.ts";
import { AMPLE_ROOM_BYTES } from "../directory/health.ts";
import type { Log } from "../log.ts";
import { INDEX_SUFFIXES } from "../names.ts";
import type { Segment } from "../segment/segment.ts";
import type { Storage } from "../storage.ts";

const QUIET_MS = 60_000;

/** A segment that has left its log, and that replies under way may still read. */
interface Doomed {
  readonly log: Log;
  readonly segment: Segment;
  readonly paths: string[];
  readonly removeAtMs: number;
}

/**
 * Takes segments out of logs, and puts compacted ones in. The checkpoint decides: no file is renamed or removed until
 * one that has the change is durable, and start-up finishes whatever a crash interrupted (see `leftovers.ts`).
 */
export class Housekeeper {
  readonly #storage: Storage;
  readonly #checkpointer: Checkpointer;
  readonly #doomed = new Set<Doomed>();
  readonly #sweeps = new GroupedTask(() => this.#sweep());
  #sweepsAll = false;
  #quietUntilMs = -Infinity;

  constructor(storage: Storage, checkpointer: Checkpointer) {
    this.#storage = storage;
    this.#checkpointer = checkpointer;
  }

  /** Raises the start offset, and the high watermark if that is lower. Readers see it at once; it is durable when this resolves. */
  async trim(log: Log, startOffset: number): Promise<void> {
    log.writeOut();
    log.startOffset = Math.max(log.startOffset, Math.min(startOffset, log.endOffset));
    log.epochs.startAt(log.startOffset);
    if (log.startOffset === log.endOffset && log.active.file.sizeBytes > 0) log.roll(log.endOffset);
    const dropped = log.segments.splice(0, log.segmentIndexOf(log.startOffset));
    for (const segment of dropped) log.obsolete.add(segment);
    keepHighWatermarkInside(log);
    const discards = dropped.map((segment) => () => this.discard(log, segment, true));
    await this.#checkpointer.persist(log, discards);
  }

  /** Tells the operator why a `trim` failed, unless the log has gone anyway. */
  warnOfFailedTrim(log: Log, error: unknown): void {
    if (!log.retired) this.warn(`Old records of ${log.directory.name} stay for now (${messageOf(error)}).`);
  }

  /** Ends the active segment, which must have records, though it is not full. */
  async closeActive(log: Log): Promise<void> {
    log.writeOut();
    log.roll(log.endOffset);
    await this.persist(log);
  }

  /** Puts a finished draft's segment in the place of the closed, neighbouring ones that it was made from. */
  async replace(log: Log, sources: readonly Segment[], compacted: Segment): Promise<void> {
    const [first, ...others] = sources;
    log.segments.splice(log.segments.indexOf(first!), sources.length, compacted);
    for (const segment of sources) log.obsolete.add(segment);
    await this.#checkpointer.persist(log, [
      () => {
        this.discard(log, first!, false);
        compacted.file.moveTo(log.directory.segmentPath(compacted.baseOffset, ".log"));
      },
      ...others.map((segment) => () => this.discard(log, segment, true)),
    ]);
  }

  /** Resolves once a restart would find the log as it is now. */
  persist(log: Log): Promise<void> {
    return this.#checkpointer.persist(log, []);
  }

  /** Whether the disk is so near to refusing records that nothing should wait for its usual time. */
  isShortOfRoom(): boolean {
    const { health } = this.#storage;
    if (health.offline || health.roomBytes >= AMPLE_ROOM_BYTES) return false;
    return health.roomBytes < (health.space()?.totalBytes ?? 0) / 20;
  }

  /** Removes the files whose `file.delete.delay.ms` has passed or, when room is short or the broker stops, all. */
  sweep(all: boolean): Promise<void> {
    this.#sweepsAll ||= all;
    return this.#sweeps.run();
  }

  /**
   * Freeing a large file at once is slow, so it takes a sync's slot and the journal's thread stays free. Done gently it
   * is many short calls over seconds, for which a few disks would hold every slot.
   */
  async remove(path: string, pace?: "gently"): Promise<void> {
    const { host, syncSlots } = this.#storage;
    try {
      await (pace === "gently" ? host.disk.remove(path, pace) : syncSlots.run(() => host.disk.remove(path)));
    } catch (error) {
      this.warn(`${path} was not removed (${messageOf(error)}).`);
    }
  }

  /** A disk's trouble is the same for all its logs, so one line a minute tells of it. */
  warn(message: string): void {
    const { clock, logger } = this.#storage.host;
    if (clock.elapsedMs() < this.#quietUntilMs) return;
    this.#quietUntilMs = clock.elapsedMs() + QUIET_MS;
    logger.warn(message);
  }

  async #sweep(): Promise<void> {
    const nowMs = this.#sweepsAll ? Infinity : this.#storage.host.clock.elapsedMs();
    this.#sweepsAll = false;
    for (const doomed of [...this.#doomed].filter((it) => it.removeAtMs <= nowMs)) {
      this.#doomed.delete(doomed);
      doomed.log.obsolete.delete(doomed.segment);
      // Closed first: the last close of a removed file would free it on the event loop.
      doomed.segment.retire();
      for (const path of doomed.paths)
        await this.remove(path, nowMs === Infinity || this.#sweepsAll ? undefined : "gently");
    }
  }

  /** The new names are unique, so that removing them later cannot hit a file of another topic of the same name. */
  discard(log: Log, segment: Segment, withIndexes: boolean): void {
    const { host } = this.#storage;
    const paths: string[] = [];
    const removeAtMs = host.clock.elapsedMs() + log.settings["file.delete.delay.ms"];
    this.#doomed.add({ log, segment, paths, removeAtMs });
    const ending = `.${randomUuid(host)}.deleted`;
    if (host.disk.sizeOf(segment.file.path) !== undefined) {
      segment.file.moveTo(segment.file.path + ending);
      paths.push(segment.file.path);
    }
    for (const suffix of withIndexes ? INDEX_SUFFIXES : []) {
      const path = log.directory.segmentPath(segment.baseOffset, suffix);
      if (host.disk.sizeOf(path) === undefined) continue;
      host.disk.rename(path, path + ending);
      paths.push(path + ending);
    }
  }
}
