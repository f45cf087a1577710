import { basename, join } from "node:path";
import { MIB } from "../../base/bytes.ts";
import type { Fd } from "../../base/disk.ts";
import { readFile, writeFile } from "../../base/files.ts";
import { Reader } from "../../protocol/reader.ts";
import { encodeSavedLog } from "../checkpoint/checkpoint-file.ts";
import type { LogStore } from "../log-store.ts";
import type { Log } from "../log.ts";
import { INDEX_SUFFIXES, segmentFileName } from "../names.ts";
import { setAside, uniquePath } from "./aside.ts";
import { type LogId, writeOwner } from "./partition-directory.ts";
import { type SavedLog, savedLogCodec, type SavedSegment } from "../checkpoint/saved-state.ts";
import { DamageError } from "../segment/segment-file.ts";
import type { Segment } from "../segment/segment.ts";

/** Keeps the copy's dirty pages from piling up ahead of other logs' syncs. */
const SYNC_EVERY_BYTES = 16 * MIB;

/** The partition of which a directory with that name is an unfinished copy, if it is one. */
export function futureOf(name: string): Omit<LogId, "topic"> | undefined {
  const match = /\.([\w-]{22})\.(\d+)-future$/.exec(name);
  return match === null ? undefined : { topicId: match[1]!, partition: Number(match[2]) };
}

interface Copied {
  sizeBytes: number;
  /** What the index files held when they were copied. */
  indexes?: string;
}

/**
 * A copy of a log in another data directory, made in passes while the log goes on. A segment's bytes never change, and
 * compaction makes new segments, so each pass drops the copies of those that have left and copies what is new.
 */
export class LogCopy {
  readonly source: Log;
  readonly target: LogStore;
  /** The copy has all records before this. */
  endOffset = 0;
  readonly #path: string;
  readonly #copied = new Map<Segment, Copied>();
  #saved: SavedLog | undefined;
  #isTaken = false;

  /** Makes the directory, whose name tells a later start that the move was asked for. */
  constructor(source: Log, target: LogStore) {
    const { topicId, partition } = source.id;
    this.source = source;
    this.target = target;
    this.#path = uniquePath(target.storage, source.directory.name, `.${topicId}.${partition}-future`);
    const { storage } = target;
    storage.host.disk.makeDirectory(this.#path);
    storage.syncName(storage.nameMade()).catch((error: unknown) => storage.health.writeFailed(error));
  }

  get sizeBytes(): number {
    return this.source.segments.reduce((sum, segment) => sum + (this.#copied.get(segment)?.sizeBytes ?? 0), 0);
  }

  /** Durably catches up with the log as it is now. `beforeChunk` may delay the copy, or end it by throwing. */
  async pass(beforeChunk: (sizeBytes: number) => Promise<void>): Promise<void> {
    const { source } = this;
    for (let wait = source.atRest(); wait !== undefined; wait = source.atRest()) await wait;
    if (source.retired || source.isBeingCut) throw new Error("the partition is gone");
    // By way of its stored form, since the log goes on changing the arrays that it shares.
    const saved = savedLogCodec.read(new Reader(Buffer.from(encodeSavedLog(source.save()))), 0);
    const segments = [...source.segments];
    const present = new Set(segments);
    this.#saved = undefined;
    for (const segment of this.#copied.keys()) if (!present.has(segment)) await this.#drop(segment);
    for (const [i, segment] of segments.entries()) {
      try {
        await this.#copySegment(segment, saved.segments[i]!, beforeChunk);
      } catch (error) {
        // Retention or compaction has taken it, and the next pass will see that.
        if (source.retired || source.has(segment)) throw error;
        return;
      }
      this.endOffset = Math.max(this.endOffset, segments[i + 1]?.baseOffset ?? saved.endOffset);
    }
    this.#saved = saved;
  }

  /** Whether the last pass finished, and no record has come or gone since. */
  get isWhole(): boolean {
    const { endOffset, generation, isBeingCut } = this.source;
    return this.#saved?.endOffset === endOffset && this.#saved.generation === generation && !isBeingCut;
  }

  /** Makes a whole copy a log of the target, under the partition's name. It is durable once that is persisted. */
  take(): Log {
    const { source, target } = this;
    const { disk } = target.storage.host;
    const saved = this.#saved!;
    writeOwner(disk, this.#path, source.id.topicId);
    // The target's journal may still have entries from an earlier stay there.
    const log = target.create(source, { ...saved, generation: saved.generation + 1 });
    try {
      log.directory.takeOver(this.#path);
    } catch (error) {
      target.delete([log]);
      throw error;
    }
    this.#isTaken = true;
    log.epochs.markChanged();
    return log;
  }

  /** Call once no pass is under way. */
  discard(): void {
    const { storage, removals } = this.target;
    if (this.#isTaken || storage.health.offline) return;
    removals.remove(setAside(storage, basename(this.#path), "delete"));
  }

  async #drop(segment: Segment): Promise<void> {
    this.#copied.delete(segment);
    for (const suffix of [".log", ...INDEX_SUFFIXES] as const) {
      await this.target.storage.host.disk.remove(join(this.#path, segmentFileName(segment.baseOffset, suffix)));
    }
  }

  async #copySegment(
    segment: Segment,
    saved: SavedSegment,
    beforeChunk: (sizeBytes: number) => Promise<void>,
  ): Promise<void> {
    const { disk } = this.target.storage.host;
    const copied = this.#copied.get(segment) ?? { sizeBytes: 0 };
    this.#copied.set(segment, copied);
    if (copied.sizeBytes < saved.sizeBytes) {
      const fd = disk.open(join(this.#path, segmentFileName(segment.baseOffset, ".log")), "create");
      try {
        await this.#copyBytes(segment, fd, copied, saved.sizeBytes, beforeChunk);
      } finally {
        disk.close(fd);
      }
    }
    // An index that does not match the checkpoint is rebuilt, so these need no sync, and a race does no harm.
    const indexes = JSON.stringify(saved.indexes);
    if (copied.indexes === indexes) return;
    for (const suffix of INDEX_SUFFIXES) {
      const bytes = await readFile(disk, this.source.directory.segmentPath(segment.baseOffset, suffix));
      if (bytes !== undefined) writeFile(disk, join(this.#path, segmentFileName(segment.baseOffset, suffix)), bytes);
    }
    copied.indexes = indexes;
  }

  async #copyBytes(
    { file, damages }: Segment,
    fd: Fd,
    copied: Copied,
    sizeBytes: number,
    beforeChunk: (sizeBytes: number) => Promise<void>,
  ): Promise<void> {
    const { storage } = this.target;
    const { disk } = storage.host;
    const buffer = Buffer.allocUnsafe(Math.min(storage.tuning.moveChunkBytes, sizeBytes - copied.sizeBytes));
    const sync = (): Promise<void> => storage.syncSlots.run(() => storage.sync(fd));
    // Bytes that are known to be missing stay so in the copy.
    const endPosition = damages.length === 0 ? sizeBytes : Math.min(sizeBytes, disk.sizeOf(file.path) ?? 0);
    let syncedBytes = copied.sizeBytes;
    while (copied.sizeBytes < endPosition) {
      const chunk = buffer.subarray(0, endPosition - copied.sizeBytes);
      await beforeChunk(chunk.length);
      const { length } = await file.readAsync(chunk, copied.sizeBytes);
      if (length < chunk.length) throw new DamageError(`${file.path} is shorter than what was written to it`);
      disk.write(fd, [chunk], copied.sizeBytes);
      copied.sizeBytes += length;
      if (copied.sizeBytes - syncedBytes < SYNC_EVERY_BYTES) continue;
      await sync();
      syncedBytes = copied.sizeBytes;
    }
    await sync();
    copied.sizeBytes = sizeBytes;
  }
}
