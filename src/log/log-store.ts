import { join } from "node:path";
import { pacer } from "../base/clock.ts";
import { forEachLimited } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import type { Turn } from "../base/turn.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { TopicSettings } from "../config/topic-settings.ts";
import { logKey, readCheckpoint } from "./checkpoint-file.ts";
import { Checkpointer } from "./checkpointer.ts";
import { Committer } from "./committer.ts";
import { CutMarker } from "./cut-marker.ts";
import type { DataDirectory } from "./data-directory.ts";
import { Health } from "./health.ts";
import { Housekeeper } from "./housekeeper.ts";
import { replayJournal } from "./journal-replay.ts";
import { Journal } from "./journal.ts";
import { DURABLE_END_UNKNOWN, recoverLog } from "./log-recovery.ts";
import { Log, type LogWriter } from "./log.ts";
import { isPartitionDirectoryName } from "./names.ts";
import { type LogId, setStrayAside } from "./partition-directory.ts";
import { Storage } from "./storage.ts";
import type { Tuning } from "./tuning.ts";

export interface LogSpec {
  readonly id: LogId;
  readonly settings: TopicSettings;
}

/** The logs of one data directory. */
export class LogStore {
  readonly path: string;
  readonly health: Health;
  readonly housekeeper: Housekeeper;
  readonly #storage: Storage;
  readonly #marker: Uint8Array;
  readonly #journal: Journal;
  readonly #committer: Committer;
  readonly #checkpointer: Checkpointer;
  readonly #writer: LogWriter;
  readonly #logs = new Set<Log>();
  /** Deleted logs' directories are removed one after another, so that they leave threads for syncs. */
  #removals: Promise<void> = Promise.resolve();
  #recovered = false;

  constructor(host: Host, turn: Turn, config: LiveConfig, directory: DataDirectory, tuning: Tuning) {
    this.path = directory.path;
    this.health = new Health(host, this.path, () => config.broker["log.min.free.bytes"]);
    this.#storage = new Storage(host, this.path, config, this.health, tuning);
    this.#marker = Buffer.from(directory.identity.journalMarker, "hex");
    this.#journal = new Journal(this.#storage, this.#marker);
    const committer = (this.#committer = new Committer(this.#storage, this.#journal, turn));
    const checkpointer = (this.#checkpointer = new Checkpointer(this.#storage, this.#journal));
    this.housekeeper = new Housekeeper(this.#storage, checkpointer);
    committer.onCommit = (sizeBytes) => checkpointer.appended(sizeBytes);
    this.#writer = { queued: (log) => committer.queued(log), changed: (log) => checkpointer.changed(log) };
  }

  /** Opens the logs that this broker should have, in that order. After a clean stop it finds nothing to replay or scan. */
  async recover(specs: readonly LogSpec[]): Promise<Log[]> {
    const { disk, clock, logger } = this.#storage.host;
    const checkpoint = await readCheckpoint(disk, this.path);
    if (checkpoint === undefined) logger.warn(`${this.path} has no checkpoint file, so every log is read whole.`);
    const unclaimed = new Set(disk.list(this.path));
    const logs = new Map<string, Log>();
    const pace = pacer(clock);
    for (const spec of specs) {
      const key = logKey(spec.id);
      const known = checkpoint?.logs.get(key);
      const log = new Log(this.#storage, this.#writer, spec.id, spec.settings, known?.saved);
      this.#logs.add(log);
      logs.set(key, log);
      if (known !== undefined) this.#checkpointer.restored(log, known.encoded);
      if (unclaimed.delete(log.directory.name)) await log.directory.adopt(known !== undefined);
      await pace();
    }
    for (const name of unclaimed) this.#clearAway(name);

    const replay = await replayJournal(this.#storage, this.#marker, checkpoint?.firstSequence ?? 0, logs);
    this.#journal.startAt(replay.nextSequence);
    const cuts = new CutMarker(this.#storage);
    await forEachLimited([...logs.values()], 4, async (log) => {
      await recoverLog(
        log,
        checkpoint === undefined ? DURABLE_END_UNKNOWN : (replay.durableOffsets.get(log) ?? 0),
        cuts,
      );
      await pace();
    });
    if (checkpoint === undefined || replay.files.length > 0 || this.#checkpointer.hasChanges) {
      await this.#checkpointer.run();
    }
    await cuts.clear();
    for (const path of replay.files) await disk.remove(path);
    for (const log of logs.values()) log.recovered();
    this.#checkpointer.start(replay.nextSequence);
    this.#recovered = true;
    return [...logs.values()];
  }

  /** A new, empty log. It touches the disk at its first write. */
  create({ id, settings }: LogSpec): Log {
    const log = new Log(this.#storage, this.#writer, id, settings);
    this.#logs.add(log);
    return log;
  }

  delete(log: Log): void {
    this.#logs.delete(log);
    this.#checkpointer.forget(log);
    const retired = log.retire();
    this.#removals = this.#removals.then(() => retired);
    try {
      const aside = log.directory.discard();
      if (aside !== undefined) this.#remove(aside, this.#storage.nameMade());
    } catch (error) {
      this.#storage.host.logger.error(`${log.directory.path} could not be deleted (${messageOf(error)}).`);
    }
  }

  /** Syncs everything, and leaves only the logs and their checkpoint. Throws, having closed, if that fails. */
  async close(): Promise<void> {
    this.#committer.close();
    await this.#checkpointer.close();
    try {
      if (this.#recovered && !this.health.offline) {
        if (this.#checkpointer.hasChanges) await this.#checkpointer.run();
        await this.#journal.shrink(0);
        await this.housekeeper.sweep(true);
      }
    } finally {
      await this.#journal.close();
      for (const log of this.#logs) await log.retire();
      await this.#removals;
    }
  }

  #clearAway(name: string): void {
    if (/\.[\w-]{22}-delete$/.test(name)) this.#remove(join(this.path, name));
    else if (isPartitionDirectoryName(name)) setStrayAside(this.#storage, name);
  }

  /** The renaming is synced first, so that a power cut cannot leave half a directory under the partition's name. */
  #remove(path: string, nameTicket = 0): void {
    const { disk, logger } = this.#storage.host;
    this.#removals = this.#removals
      .then(() => this.#storage.syncName(nameTicket))
      .then(() => disk.remove(path))
      .catch((error: unknown) => logger.warn(`${path} could not be removed (${messageOf(error)}).`));
  }
}
