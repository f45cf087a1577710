import { pacer, type Timer } from "../base/clock.ts";
import { forEachLimited } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import type { Turn } from "../base/turn.ts";
import type { Uuid } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { TopicSettings } from "../config/topic-settings.ts";
import { BulkSync } from "./checkpoint/bulk-sync.ts";
import { type Checkpoint, logKey, readCheckpoint } from "./checkpoint/checkpoint-file.ts";
import { Checkpointer } from "./checkpoint/checkpointer.ts";
import { Committer } from "./commit/committer.ts";
import { Cutter } from "./cut/cutter.ts";
import { CutMarker } from "./recovery/cut-marker.ts";
import type { DataDirectory } from "./directory/data-directory.ts";
import { Health } from "./directory/health.ts";
import { Housekeeper } from "./checkpoint/housekeeper.ts";
import { replayJournal } from "./recovery/journal-replay.ts";
import { Journal } from "./commit/journal.ts";
import { DURABLE_END_UNKNOWN, recoverLog } from "./recovery/log-recovery.ts";
import { Log, type LogWriter } from "./log.ts";
import type { LogId } from "./directory/partition-directory.ts";
import type { RecoveryProgress } from "./recovery/recovery-progress.ts";
import { type IsGone, Removals } from "./directory/removals.ts";
import type { Reserve } from "./directory/reserve.ts";
import { hadFiles, type SavedLog } from "./checkpoint/saved-state.ts";
import { SpaceKeeper } from "./directory/space-keeper.ts";
import { StrayRecords } from "./recovery/stray-records.ts";
import { type Pools, Storage } from "./storage.ts";
import type { Tuning } from "./tuning.ts";

export interface LogSpec {
  readonly id: LogId;
  readonly settings: TopicSettings;
}

/** What the stores of a broker have in common. */
export interface StoreWorld {
  readonly host: Host;
  readonly turn: Turn;
  readonly config: LiveConfig;
  readonly tuning: Tuning;
  readonly pools: Pools;
}

export interface Recovered {
  readonly logs: readonly Log[];
  /** The names that are left in the directory, and belong to no log. */
  readonly otherNames: readonly string[];
}

/** The logs of one data directory. */
export class LogStore {
  readonly id: Uuid;
  readonly path: string;
  readonly health: Health;
  readonly storage: Storage;
  readonly housekeeper: Housekeeper;
  readonly removals: Removals;
  readonly #marker: Uint8Array;
  readonly #journal: Journal;
  readonly #bulkSync: BulkSync;
  readonly #committer: Committer;
  readonly #checkpointer: Checkpointer;
  readonly #spaceKeeper: SpaceKeeper;
  readonly #writer: LogWriter;
  readonly #logs = new Set<Log>();
  /** The journal files of the last run, until a checkpoint has made them needless. */
  #replayed: readonly string[] = [];
  #settleTimer: Timer | undefined;
  #settling: Promise<void> | undefined;
  #recovered = false;
  #closing: Promise<void> | undefined;

  constructor({ host, turn, config, tuning, pools }: StoreWorld, directory: DataDirectory, reserve: Reserve) {
    this.id = directory.identity.directoryId;
    this.path = directory.path;
    this.health = new Health(host, this.path, () => config.broker["log.min.free.bytes"]);
    this.storage = new Storage(host, this.path, config, this.health, tuning, pools);
    this.removals = new Removals(this.storage, (key) => this.#checkpointer.hasTraces(key));
    this.#marker = Buffer.from(directory.identity.journalMarker, "hex");
    this.#journal = new Journal(this.storage, this.#marker);
    this.#bulkSync = new BulkSync(this.storage);
    const committer = (this.#committer = new Committer(this.storage, this.#journal, turn));
    const checkpointer = (this.#checkpointer = new Checkpointer(this.storage, this.#journal, this.#bulkSync));
    checkpointer.onErased = () => this.removals.dropSpentNotes();
    this.housekeeper = new Housekeeper(this.storage, checkpointer);
    this.#spaceKeeper = new SpaceKeeper(this.storage, reserve, this.#journal, checkpointer, this.housekeeper);
    committer.onCommit = (sizeBytes) => {
      this.health.queueWritten();
      checkpointer.appended(sizeBytes);
    };
    this.#writer = {
      housekeeper: this.housekeeper,
      cutter: new Cutter(this.storage, checkpointer),
      queued: (log) => committer.queued(log),
      changed: (log) => {
        checkpointer.changed(log);
        if (!log.directory.exists) this.#spaceKeeper.logBegun(log);
      },
    };
  }

  get logCount(): number {
    return this.#logs.size;
  }

  /**
   * Opens the logs that this directory should have. After a clean stop it finds nothing to replay or scan. Any other
   * partition's directory is removed if `isGone` or a note says so, and otherwise kept as a stray, with its records from
   * the journal.
   */
  async recover(
    specs: readonly LogSpec[],
    progress: RecoveryProgress,
    isGone: IsGone = () => false,
  ): Promise<Recovered> {
    const { host, tuning } = this.storage;
    const { disk, clock, logger } = host;
    this.#bulkSync.open();
    const checkpoint = await readCheckpoint(disk, this.path);
    if (checkpoint === undefined) logger.warn(`${this.path} has no checkpoint file, so every log is read whole.`);
    const isUnwanted: IsGone = (topicId, index) => this.removals.isReleased(topicId, index) || isGone(topicId, index);
    const strays = new StrayRecords(this.storage, checkpoint, isUnwanted);
    const otherNames = await this.#open(specs, checkpoint, isUnwanted, strays);

    // The replay may make such a segment's file anew, with a hole that only reading it shows.
    const bare = [...this.#logs].filter((log) => !log.directory.exists && log.active.file.sizeBytes > 0);
    const suspects = bare.map((log) => log.active);
    const firstSequence = checkpoint?.firstSequence;
    const replay = await replayJournal(this.storage, this.#marker, firstSequence, this.#logs, progress, strays);
    this.#journal.startAt(replay.nextSequence);
    this.#replayed = replay.files;
    for (const key of replay.strangers) this.#checkpointer.departed(key);
    this.removals.dropSpentNotes();
    // A killed process may not have synced the name of the checkpoint that ended a cut, or vouched for a gap.
    if ([...this.#logs].some((log) => log.hasPeers || log.generation > 0)) {
      await this.storage.syncName(this.storage.nameMade());
    }
    const cuts = new CutMarker(this.storage);
    const pace = pacer(clock);
    const unvouched: Log[] = [];
    let mustSave = checkpoint === undefined;
    await forEachLimited([...this.#logs], 4, async (log) => {
      const { generation } = log;
      const durableOffset = checkpoint === undefined ? DURABLE_END_UNKNOWN : (replay.durableOffsets.get(log) ?? 0);
      await recoverLog(log, durableOffset, cuts);
      // A cut must be in the checkpoint before the next append, or a later replay would undo it.
      mustSave ||= log.generation !== generation;
      log.reliesOnJournal = log.isChanged;
      if (log.isChanged && log.endOffset > durableOffset) unvouched.push(log);
      progress.checkedLogCount++;
      await pace();
    });
    for (const { vetting } of suspects) await vetting.vetAll();
    mustSave ||= suspects.length > 0;
    // What the journal vouches for is durable as long as the journal is kept, so a long checkpoint need not be waited for.
    const savesLater =
      !mustSave &&
      !cuts.wasInterrupted &&
      [...this.#logs].filter((log) => log.isChanged).length >= tuning.fileSystemSyncLogs;
    if (savesLater) {
      if (this.#bulkSync.suits(unvouched.length)) await this.#bulkSync.sync(unvouched);
      else await forEachLimited(unvouched, 4, (log) => log.sync());
    } else if (mustSave || replay.files.length > 0 || this.#checkpointer.hasChanges) {
      await this.checkpoint();
    }
    await cuts.clear();
    for (const log of this.#logs) log.allDurable();
    this.#checkpointer.start(savesLater ? firstSequence! : replay.nextSequence);
    this.#spaceKeeper.start();
    this.#recovered = true;
    if (savesLater) this.#settleTimer = clock.after(tuning.recoveryCheckpointDelayMs, () => this.#settleRecovery());
    return { logs: [...this.#logs], otherNames };
  }

  /** A new, empty log. It touches the disk at its first write. */
  create({ id, settings }: LogSpec, saved?: SavedLog): Log {
    const log = new Log(this.storage, this.#writer, id, settings, saved);
    this.#logs.add(log);
    if (saved === undefined && this.#checkpointer.hasTracesOf(log)) this.#writer.cutter.succeed(log);
    return log;
  }

  /** Resolves once a restart would find the log as it is now. */
  async persist(log: Log): Promise<void> {
    // Entries from an earlier stay here may have a later generation, since a replica that is made anew counts from 0.
    if (this.#checkpointer.hasTracesOf(log)) await this.#checkpointer.eraseDeparted();
    await this.#checkpointer.persist(log, []);
  }

  /** Saves every log, after which nothing is left of those that are no longer here. */
  async checkpoint(): Promise<void> {
    await this.#checkpointer.run();
    for (const path of this.#replayed) await this.storage.host.disk.remove(path);
    this.#replayed = [];
  }

  /** The logs retire at once. Their files stay readable for `delayMs`, and then go in the background. */
  delete(logs: readonly Log[], delayMs = 0): void {
    if (this.#closing !== undefined) return;
    for (const log of logs) this.#forget(log);
    this.removals.delete(logs, delayMs);
  }

  /**
   * As `delete`, for replicas that may be given to this broker again. The files outlast all mention of them, or a crash
   * could leave the next replica with a record of their offsets and none of their bytes.
   */
  giveUp(logs: readonly Log[]): void {
    if (this.#closing !== undefined || logs.length === 0) return;
    for (const log of logs) this.#forget(log);
    const erase = async (): Promise<void> => this.#checkpointer.eraseDeparted();
    this.removals.delete(logs, 0, erase());
  }

  /** As `delete`, but the files are kept under another name. It throws, having changed nothing, if they cannot be. */
  setAside(log: Log): void {
    if (this.#closing !== undefined || log.retired) return;
    log.writeOut();
    // They take their descriptors now, while the paths hold. `health` hears of a failure.
    for (const { file } of log.segments) file.sync().catch(() => {});
    const aside = log.directory.discard("stray");
    if (aside !== undefined) this.storage.host.logger.warn(`The files of ${log.directory.name} are kept as ${aside}.`);
    this.#forget(log);
    this.removals.retire(log);
  }

  /** Syncs everything, and leaves only the logs and their checkpoint. Throws, having closed, if that fails. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    this.#committer.close();
    this.#settleTimer?.cancel();
    await this.#writer.cutter.close();
    await Promise.all([this.#spaceKeeper.close(), this.#checkpointer.close(), this.#settling]);
    try {
      if (this.#recovered && !this.health.offline) {
        if (this.#checkpointer.hasChanges || this.#replayed.length > 0) await this.checkpoint();
        await this.#journal.shrink(0);
        await this.housekeeper.sweep(true);
      }
    } finally {
      await this.#journal.close();
      for (const log of this.#logs) await log.retire();
      await this.removals.close();
      await this.storage.descriptors.drained();
      this.#bulkSync.close();
    }
  }

  #forget(log: Log): void {
    log.retired = true;
    this.#logs.delete(log);
    this.#checkpointer.forget(log);
  }

  /** Gives each log its directory, and clears away those that belong to none, whose names it returns. */
  async #open(
    specs: readonly LogSpec[],
    checkpoint: Checkpoint | undefined,
    isGone: IsGone,
    strays: StrayRecords,
  ): Promise<string[]> {
    const { disk, clock } = this.storage.host;
    const unclaimed = new Set(disk.list(this.path));
    const pace = pacer(clock);
    let restoredCount = 0;
    for (const spec of specs) {
      const known = checkpoint?.logs.get(logKey(spec.id));
      const log = this.create(spec, known?.saved);
      const { directory } = log;
      if (known !== undefined) {
        this.#checkpointer.restored(log, known.encoded);
        restoredCount++;
      }
      if (unclaimed.has(directory.name) && directory.adopt(hadFiles(known?.saved))) unclaimed.delete(directory.name);
      await pace();
    }
    if (checkpoint !== undefined && restoredCount < checkpoint.logs.size) {
      const wanted = new Set(specs.map(({ id }) => logKey(id)));
      for (const key of checkpoint.logs.keys()) if (!wanted.has(key)) this.#checkpointer.departed(key);
    }
    await this.removals.readNotes(unclaimed);
    for (const name of unclaimed) {
      this.removals.clearAway(name, isGone, (key, path) => strays.offer(key, path));
      await pace();
    }
    return [...unclaimed];
  }

  /** If this fails, the old journal files stay until the stop. */
  #settleRecovery(): void {
    const { logger } = this.storage.host;
    this.#settling = this.checkpoint().catch((error: unknown) => {
      logger.warn(`The checkpoint of ${this.path} after recovery failed (${messageOf(error)}).`);
    });
  }
}
