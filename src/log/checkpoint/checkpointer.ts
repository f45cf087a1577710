import { every, pacer, type Timer } from "../../base/clock.ts";
import { forEachLimited, GroupedTask } from "../../base/concurrency.ts";
import { messageOf } from "../../base/errors.ts";
import type { BulkSync } from "./bulk-sync.ts";
import { encodeSavedLog, logKey, writeCheckpoint } from "./checkpoint-file.ts";
import type { Journal } from "../commit/journal.ts";
import type { Log } from "../log.ts";
import type { Storage } from "../storage.ts";

/** Which changed logs a run saves. Each scope includes the one before. */
const Scope = {
  /** Those asked for. The journal is kept. */
  ASKED: 0,
  /** Those whose durability rests on the journal, which is then freed. */
  JOURNAL: 1,
  ALL: 2,
} as const;

/** Tidies a log's files. Start-up does the same for one that fails or never runs. */
type Action = () => void;

/** A log's state, on its way into a checkpoint. */
interface Taken {
  readonly log: Log;
  readonly encoded: Uint8Array;
  readonly reliedOnJournal: boolean;
  readonly asked: Action[] | undefined;
}

const RETRY_MS = 1000;
const IDLE_JOURNAL_FILES = 2;

/** Syncs the segments, saves each log's state, and frees the journal. This is what bounds recovery. */
export class Checkpointer {
  /** Called when a checkpoint has left no trace of some logs. */
  onErased: () => void = () => {};
  readonly #storage: Storage;
  readonly #journal: Journal;
  readonly #bulkSync: BulkSync;
  /** Each log's state as last saved. Only changed logs are encoded again. */
  readonly #encoded = new Map<Log, Uint8Array>();
  readonly #changed = new Set<Log>();
  readonly #runs = new GroupedTask(() => this.#checkpoint());
  #timer: Timer | undefined;
  #appendedBytes = 0;
  /** The logs that someone waits to have saved, and what is to be done then. */
  readonly #asked = new Map<Log, Action[]>();
  /** Those actions, once their log is saved and only the file is left to write. */
  readonly #due: [Log, Action][] = [];
  /** The `logKey`s of logs that have left, of which the checkpoint file or the journal may still speak, with the last run begun by then. */
  readonly #departed = new Map<string, number>();
  #runCount = 0;
  #scope: number = Scope.ASKED;
  #firstSequence = 0;
  #retryAtMs = 0;

  constructor(storage: Storage, journal: Journal, bulkSync: BulkSync) {
    this.#storage = storage;
    this.#journal = journal;
    this.#bulkSync = bulkSync;
  }

  get hasChanges(): boolean {
    return this.#changed.size > 0 || this.#journal.liveBytes > 0 || this.#due.length > 0 || this.#departed.size > 0;
  }

  /** No journal frame on the disk is needed at this point, and later ones start at `firstSequence`. */
  start(firstSequence: number): void {
    this.#firstSequence = firstSequence;
    this.#timer = every(this.#storage.host.clock, this.#storage.tuning.checkpointPeriodMs, () => {
      if (this.hasChanges) this.#runInBackground(Scope.ALL);
      else if (!this.#runs.busy) this.#giveBackSpace();
    });
  }

  restored(log: Log, encoded: Uint8Array): void {
    this.#encoded.set(log, encoded);
  }

  changed(log: Log): void {
    this.#changed.add(log);
  }

  departed(key: string): void {
    this.#departed.set(key, this.#runCount);
  }

  hasTraces(key: string): boolean {
    return this.#departed.has(key);
  }

  hasTracesOf(log: Log): boolean {
    return this.#departed.size > 0 && this.hasTraces(logKey(log.id));
  }

  forget(log: Log): void {
    if (log.isChanged || this.#encoded.has(log) || log.endOffset > 0) this.departed(logKey(log.id));
    this.#changed.delete(log);
    this.#encoded.delete(log);
    this.#asked.delete(log);
  }

  appended(sizeBytes: number): void {
    this.#appendedBytes += sizeBytes;
    if (this.#runs.busy) return;
    const { tuning, health } = this.#storage;
    const { least, perLog, most } = tuning.checkpointJournalBytes;
    const dueBytes = Math.min(Math.max(least, this.#changed.size * perLog), most, health.roomBytes / 2);
    if (this.#appendedBytes >= tuning.checkpointAppendedBytes) this.#runInBackground(Scope.ALL);
    else if (this.#journal.liveBytes > Math.max(dueBytes, least / 64)) this.#runInBackground(Scope.JOURNAL);
  }

  /** Saves every changed log. */
  run(): Promise<void> {
    this.#scope = Scope.ALL;
    return this.#runs.run();
  }

  /** Resolves once neither the checkpoint file nor the journal speaks of the logs that have left. */
  eraseDeparted(): Promise<void> {
    this.#journal.write();
    return this.run();
  }

  /** Saves one log. The actions follow once that is durable, even if this run fails and a later one does it. */
  persist(log: Log, actions: readonly Action[]): Promise<void> {
    this.#asked.set(log, [...(this.#asked.get(log) ?? []), ...actions]);
    log.markChanged();
    return this.#runs.run();
  }

  async close(): Promise<void> {
    this.#timer?.cancel();
    this.#retryAtMs = Infinity;
    await this.#runs.idle();
  }

  #runInBackground(scope: number): void {
    const { host, health } = this.#storage;
    if (health.offline || host.clock.elapsedMs() < this.#retryAtMs) return;
    this.#scope = Math.max(this.#scope, scope);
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
    const scope = this.#scope;
    const run = ++this.#runCount;
    // A frame that is still to be written goes into the next file.
    const erases = scope !== Scope.ASKED && this.#journal.frames.isEmpty;
    this.#scope = Scope.ASKED;
    if (scope === Scope.ALL) this.#appendedBytes = 0;
    const firstSequence = scope === Scope.ASKED ? this.#firstSequence : this.#journal.rotate();
    const pace = pacer(host.clock);
    const logs: Log[] = [];
    const candidates = [...(scope === Scope.ASKED ? this.#asked.keys() : this.#changed)];
    for (const log of candidates) {
      if (scope !== Scope.JOURNAL || log.reliesOnJournal || this.#asked.has(log)) logs.push(log);
      // What it promised was to survive a kill, and the page cache does that.
      else if (log.isHolding && !log.retired) log.writeOut();
      await pace();
    }
    if (this.#bulkSync.suits(logs.length)) await this.#save(logs, pace, () => this.#bulkSync.sync(logs));
    else await forEachLimited(logs, 2, (log) => this.#save([log], pace, () => log.sync("first")));
    await writeCheckpoint(host.disk, path, firstSequence, this.#encoded.values(), this.#storage);
    this.#firstSequence = firstSequence;
    this.#journal.freeBefore(firstSequence);
    for (const [key, lastRun] of erases ? this.#departed : []) {
      if (lastRun < run) this.#departed.delete(key);
    }
    if (erases) this.onErased();
    for (const [log, action] of this.#due.splice(0)) {
      try {
        if (!log.retired) action();
      } catch (error) {
        log.housekeeper.warn(`Old files of ${log.directory.name} stay until the next start (${messageOf(error)}).`);
      }
      await pace();
    }
  }

  /** Takes each log's state, and keeps it for the file once `sync` has made it true on the disk. */
  async #save(logs: readonly Log[], pace: () => Promise<void> | undefined, sync: () => Promise<void>): Promise<void> {
    const taken: Taken[] = [];
    try {
      for (const log of logs) {
        await pace();
        for (let loads = log.indexesAtRest(); loads !== undefined; loads = log.indexesAtRest()) await loads;
        if (log.retired) continue;
        const encoded = encodeSavedLog(log.save());
        taken.push({ log, encoded, reliedOnJournal: log.reliesOnJournal, asked: this.#asked.get(log) });
        log.isChanged = log.reliesOnJournal = false;
        this.#changed.delete(log);
      }
      if (taken.length > 0) await sync();
    } catch (error) {
      for (const { log, reliedOnJournal } of taken) {
        log.reliesOnJournal ||= reliedOnJournal;
        log.markChanged();
      }
      throw error;
    }
    for (const state of taken) if (!state.log.retired) this.#keep(state);
  }

  #keep({ log, encoded, asked }: Taken): void {
    this.#encoded.set(log, encoded);
    if (asked === undefined) return;
    // Each `persist` makes a new list, so the same one means that nobody has asked since.
    const now = this.#asked.get(log)!;
    if (now === asked) this.#asked.delete(log);
    else this.#asked.set(log, now.slice(asked.length));
    for (const action of asked) this.#due.push([log, action]);
  }
}
