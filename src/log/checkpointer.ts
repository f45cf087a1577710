import { every, pacer, type Timer } from "../base/clock.ts";
import { forEachLimited, GroupedTask } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import { encodeSavedLog, writeCheckpoint } from "./checkpoint-file.ts";
import type { Journal } from "./journal.ts";
import type { Log } from "./log.ts";
import type { Storage } from "./storage.ts";

const RETRY_MS = 1000;
const IDLE_JOURNAL_FILES = 2;

/** Syncs the segments, saves each log's state, and frees the journal. This is what bounds recovery. */
export class Checkpointer {
  readonly #storage: Storage;
  readonly #journal: Journal;
  /** Each log's state as last saved. Only changed logs are encoded again. */
  readonly #encoded = new Map<Log, Uint8Array>();
  readonly #changed = new Set<Log>();
  readonly #runs = new GroupedTask(() => this.#checkpoint());
  #timer: Timer | undefined;
  #appendedBytes = 0;
  /** Whether the next run covers the logs that need no sync too. Otherwise it only frees the journal. */
  #wantsAll = false;
  #retryAtMs = 0;

  constructor(storage: Storage, journal: Journal) {
    this.#storage = storage;
    this.#journal = journal;
  }

  get hasChanges(): boolean {
    return this.#changed.size > 0 || this.#journal.liveBytes > 0;
  }

  start(): void {
    this.#timer = every(this.#storage.host.clock, this.#storage.tuning.checkpointPeriodMs, () => {
      if (this.hasChanges) this.#runInBackground(true);
      else if (!this.#runs.busy) this.#giveBackSpace();
    });
  }

  restored(log: Log, encoded: Uint8Array): void {
    this.#encoded.set(log, encoded);
  }

  changed(log: Log): void {
    this.#changed.add(log);
  }

  forget(log: Log): void {
    this.#changed.delete(log);
    this.#encoded.delete(log);
  }

  appended(sizeBytes: number): void {
    this.#appendedBytes += sizeBytes;
    if (this.#runs.busy) return;
    const { tuning, health } = this.#storage;
    const { least, perLog, most } = tuning.checkpointJournalBytes;
    const dueBytes = Math.min(Math.max(least, this.#changed.size * perLog), most, health.roomBytes / 2);
    if (this.#appendedBytes >= tuning.checkpointAppendedBytes) this.#runInBackground(true);
    else if (this.#journal.liveBytes > Math.max(dueBytes, least / 64)) this.#runInBackground(false);
  }

  /** Saves every changed log. */
  run(): Promise<void> {
    this.#wantsAll = true;
    return this.#runs.run();
  }

  async close(): Promise<void> {
    this.#timer?.cancel();
    this.#retryAtMs = Infinity;
    await this.#runs.idle();
  }

  #runInBackground(all: boolean): void {
    const { host, health } = this.#storage;
    if (health.offline || host.clock.elapsedMs() < this.#retryAtMs) return;
    this.#wantsAll ||= all;
    this.#runs.run().catch((error: unknown) => {
      this.#retryAtMs = Math.max(this.#retryAtMs, host.clock.elapsedMs() + RETRY_MS);
      host.logger.warn(`A checkpoint failed, and the journal is kept until one succeeds (${messageOf(error)}).`);
    });
  }

  #giveBackSpace(): void {
    this.#storage.arena.trim();
    this.#journal.shrink(IDLE_JOURNAL_FILES).catch((error: unknown) => {
      this.#storage.host.logger.warn(`A spare journal file could not be removed (${messageOf(error)}).`);
    });
  }

  /** Each log is saved after the journal has rotated, so its state covers all its entries in the older files. */
  async #checkpoint(): Promise<void> {
    const { host, path } = this.#storage;
    const all = this.#wantsAll;
    this.#wantsAll = false;
    if (all) this.#appendedBytes = 0;
    const firstSequence = this.#journal.rotate();
    const pace = pacer(host.clock);
    await forEachLimited([...this.#changed], 2, async (log) => {
      if (all || log.reliesOnJournal) return this.#save(log);
      // What it promised was to survive a kill, and the page cache does that.
      if (log.isHolding && !log.retired) log.writeOut();
      return pace();
    });
    await writeCheckpoint(host.disk, path, firstSequence, this.#encoded.values(), this.#storage);
    this.#journal.freeBefore(firstSequence);
  }

  async #save(log: Log): Promise<void> {
    for (let loads = log.indexesAtRest(); loads !== undefined; loads = log.indexesAtRest()) await loads;
    if (log.retired) return;
    const encoded = encodeSavedLog(log.save());
    const { reliesOnJournal } = log;
    log.isChanged = log.reliesOnJournal = false;
    this.#changed.delete(log);
    try {
      await log.sync();
    } catch (error) {
      log.reliesOnJournal ||= reliesOnJournal;
      log.markChanged();
      throw error;
    }
    if (!log.retired) this.#encoded.set(log, encoded);
  }
}
