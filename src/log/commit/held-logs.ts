import { KIB, MIB } from "../../base/bytes.ts";
import { Queue } from "../../base/queue.ts";
import type { Log } from "../log.ts";
import type { Storage } from "../storage.ts";

/** What is written between two looks at the sockets, and how far that may fall behind before a turn waits for it. */
const SLICE_BYTES = 32 * KIB;
const MAX_OWED_BYTES = 2 * MIB;
const LOGS_PER_TICK = 16;
/** However little a log holds, its write takes about as long as one of this size. */
const LEAST_COST_BYTES = 4 * KIB;
const NEARLY_FULL = 0.8;
/** A chunk is free only once all its logs are written, so a full arena catches up over many turns, at this pace. */
const CATCH_UP_FACTOR = 4;

/** Returns false, having told the directory's health, if the log's bytes could not be written. */
export function tryWriteOut(log: Log): boolean {
  const { health } = log.storage;
  if (health.offline) return false;
  try {
    if (!log.retired) log.writeOut();
    return true;
  } catch (error) {
    health.writeFailed(error);
    return false;
  }
}

/**
 * Writes held bytes to their segments, about as fast as new ones come: from logs that have gathered enough or, once the
 * arena is nearly full, from any. Nobody waits for these writes, so they fill the time in which the loop would be idle.
 */
export class HeldLogs {
  readonly #storage: Storage;
  /** By when they began to hold. */
  readonly #logs = new Queue<Log>();
  #owedBytes = 0;
  #isSliceDue = false;
  /** Whether the load itself has had bytes written since the last tick. */
  #hasWritten = false;
  #isSyncing = false;
  #closed = false;

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  get isEmpty(): boolean {
    return this.#logs.length === 0;
  }

  add(log: Log): void {
    if (log.isHolding) return;
    log.isHolding = true;
    this.#logs.push(log);
  }

  /** Call at the end of each turn. */
  appended(sizeBytes: number): void {
    this.#owedBytes += sizeBytes;
    if (this.#fullness > 1) this.#write(CATCH_UP_FACTOR * sizeBytes);
    else this.#write(this.#owedBytes > MAX_OWED_BYTES ? sizeBytes : 0);
  }

  /** Whatever the load, a few logs are written at each tick. */
  tick(): void {
    for (let left = this.#hasWritten ? 0 : LOGS_PER_TICK; left > 0 && this.#writeOldest();) left--;
    this.#hasWritten = false;
  }

  close(): void {
    this.#closed = true;
  }

  /** The arena's use, as a share of what it is meant to have. */
  get #fullness(): number {
    const { arena, tuning } = this.#storage;
    const { least, perLog, most } = tuning.arenaBytes;
    return arena.usedBytes / Math.min(Math.max(least, this.#logs.length * perLog), most);
  }

  /** Writes about that much now, and leaves the rest of what is owed to slices. */
  #write(sizeBytes: number): void {
    const { health, host, tuning } = this.#storage;
    for (let leftBytes = sizeBytes; this.#logs.length > 0 && health.trouble === undefined;) {
      const { heldBytes } = this.#logs.peek()!.active.file;
      const fullness = this.#fullness;
      if (heldBytes < tuning.gatherBytes && fullness <= NEARLY_FULL) break;
      if (this.#owedBytes <= 0 && fullness <= 1) return;
      if (leftBytes <= 0) {
        if (!this.#isSliceDue) host.clock.defer(this.#writeSlice);
        this.#isSliceDue = true;
        return;
      }
      leftBytes -= Math.max(heldBytes, LEAST_COST_BYTES);
      this.#owedBytes = Math.max(0, this.#owedBytes - heldBytes);
      this.#writeOldest();
      this.#hasWritten = true;
    }
    this.#owedBytes = 0;
  }

  readonly #writeSlice = (): void => {
    this.#isSliceDue = false;
    if (!this.#closed) this.#write(SLICE_BYTES);
  };

  #writeOldest(): boolean {
    const log = this.#logs.peek();
    if (log === undefined || !tryWriteOut(log)) return false;
    log.isHolding = false;
    this.#logs.shift();
    this.#syncBehind(log);
    return true;
  }

  /** Spreads over time what a checkpoint would otherwise write at once, with the journal's syncs stuck behind it. */
  #syncBehind(log: Log): void {
    const { health, tuning } = this.#storage;
    const { writtenBytes, syncedBytes } = log.active.file;
    if (this.#isSyncing || !log.reliesOnJournal || writtenBytes - syncedBytes < tuning.writeBehindBytes) return;
    this.#isSyncing = true;
    void log
      .sync()
      .catch((error: unknown) => health.writeFailed(error))
      .then(() => (this.#isSyncing = false));
  }
}
