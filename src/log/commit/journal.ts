import { join } from "node:path";
import { GroupedTask } from "../../base/concurrency.ts";
import { systemCode } from "../../base/errors.ts";
import { CachedFile } from "../directory/descriptors.ts";
import { sealFrame } from "./journal-format.ts";
import { JournalFrames } from "./journal-frames.ts";
import type { Storage } from "../storage.ts";

const FILL_STEPS = 32;

export function journalPath(storage: Storage): string {
  return join(storage.path, "journal");
}

/** One filling of a file. Its sequence number tells its frames from those of earlier fillings. */
interface Pass {
  readonly file: CachedFile;
  readonly sequence: number;
  sizeBytes: number;
}

/**
 * The write-ahead log that all partitions of a directory share, so that one write and one sync serve them all. Its
 * files form a ring: a checkpoint frees them, and writing over blocks that exist makes the cheapest sync there is.
 */
export class Journal {
  readonly frames: JournalFrames;
  /** The bytes that recovery would have to replay. */
  liveBytes = 0;
  readonly #storage: Storage;
  readonly #marker: Uint8Array;
  readonly #syncs = new GroupedTask(() => this.#syncFiles());
  readonly #unsynced = new Set<CachedFile>();
  readonly #free: CachedFile[] = [];
  /** How much of each file has been written at some time. */
  readonly #filledBytes = new WeakMap<CachedFile, number>();
  #live: Pass[] = [];
  #current: Pass | undefined;
  #nextSequence = 0;
  #hasUnsyncedNames = false;
  /** Until then, no one waits for the journal's syncs. */
  #hasSynced = false;
  /** A moving average of the size of writes. */
  #usualWriteBytes = 0;

  constructor(storage: Storage, marker: Uint8Array) {
    this.#storage = storage;
    this.#marker = marker;
    this.frames = new JournalFrames(storage.arena);
  }

  /** Call before the first write, with a number above any that is on the disk. */
  startAt(sequence: number): void {
    this.#nextSequence = sequence;
  }

  /** Writes the frames that have been built. If it throws, it can be called again. */
  write(): void {
    if (this.frames.isEmpty) return;
    const pass = (this.#current ??= this.#beginPass());
    const frames = this.frames.take();
    let sizeBytes = 0;
    for (const frame of frames) {
      sealFrame(frame, this.#marker, pass.sequence);
      sizeBytes += frame.length;
    }
    this.#storage.host.disk.write(pass.file.fd(), frames, pass.sizeBytes);
    this.frames.written();
    this.#unsynced.add(pass.file);
    this.liveBytes += sizeBytes;
    pass.sizeBytes += sizeBytes;
    this.#usualWriteBytes += (sizeBytes - this.#usualWriteBytes) / 8;
    if (pass.sizeBytes >= this.#storage.tuning.journalFileBytes) this.#current = undefined;
    else if (this.#hasSynced) this.#fillAhead(pass, Math.max(sizeBytes, this.#usualWriteBytes));
  }

  /** Makes durable all that has been written. While one sync runs the next group gathers. */
  sync(): Promise<void> {
    this.#hasSynced = true;
    return this.#syncs.run();
  }

  /** Sends later frames to another file, and returns the lowest sequence number that they can have. */
  rotate(): number {
    this.#current = undefined;
    return this.#nextSequence;
  }

  /** Call once a durable checkpoint has made the frames below that sequence number needless. */
  freeBefore(sequence: number): void {
    for (const pass of this.#live) {
      if (pass.sequence >= sequence) break;
      this.liveBytes -= pass.sizeBytes;
      this.#unsynced.delete(pass.file);
      this.#free.push(pass.file);
    }
    this.#live = this.#live.filter((pass) => pass.sequence >= sequence);
  }

  /** Removes free files beyond that many. */
  async shrink(keptCount: number): Promise<void> {
    const surplus = this.#free.splice(keptCount);
    // A sync that is under way may still be about to open one.
    if (surplus.length > 0 && this.#syncs.busy) await Promise.allSettled([this.sync()]);
    for (const file of surplus) file.retire();
    for (const file of surplus) await this.#storage.host.disk.remove(file.path);
  }

  async close(): Promise<void> {
    await this.#syncs.idle();
    for (const file of [...this.#free, ...this.#live.map((pass) => pass.file)]) file.retire();
  }

  /**
   * A sync of a file that has grown also waits for the file system's own journal, and for whatever else is in that.
   * Zeros written ahead spare the next many small writes this. Large ones would only be written twice.
   */
  #fillAhead({ file, sizeBytes }: Pass, writeBytes: number): void {
    const { host, health, tuning } = this.#storage;
    const stepBytes = Math.ceil(tuning.journalFileBytes / FILL_STEPS);
    if (sizeBytes <= (this.#filledBytes.get(file) ?? 0)) return;
    const isWorthIt = writeBytes * 16 <= stepBytes && health.roomBytes > tuning.journalFileBytes;
    this.#filledBytes.set(file, isWorthIt ? sizeBytes + stepBytes : sizeBytes);
    try {
      if (isWorthIt) host.disk.write(file.fd(), [new Uint8Array(stepBytes)], sizeBytes);
    } catch (error) {
      // The frames are written. A disk that is only full will say so at a write that matters.
      if (systemCode(error) === "EIO") health.writeFailed(error);
    }
  }

  #beginPass(): Pass {
    const sequence = this.#nextSequence++;
    let file = this.#free.pop();
    if (file === undefined) {
      file = new CachedFile(this.#storage.descriptors, join(journalPath(this.#storage), `${sequence}.journal`));
      file.fd("create");
      this.#hasUnsyncedNames = true;
    }
    const pass = { file, sequence, sizeBytes: 0 };
    this.#live.push(pass);
    return pass;
  }

  async #syncFiles(): Promise<void> {
    const storage = this.#storage;
    const files = [...this.#unsynced];
    const hadUnsyncedNames = this.#hasUnsyncedNames;
    this.#unsynced.clear();
    this.#hasUnsyncedNames = false;
    try {
      for (const file of files) await file.pinned((fd) => storage.sync(fd));
      if (hadUnsyncedNames) await storage.syncDirectory(journalPath(storage));
    } catch (error) {
      for (const file of files) this.#unsynced.add(file);
      this.#hasUnsyncedNames ||= hadUnsyncedNames;
      throw error;
    }
  }
}
