import { INT64_MAX } from "../../base/bytes.ts";
import type { Timer } from "../../base/clock.ts";
import { Phase, type Turn } from "../../base/turn.ts";
import { FlushTimers } from "./flush-timers.ts";
import { HeldLogs, tryWriteOut } from "./held-logs.ts";
import type { Journal } from "./journal.ts";
import type { Log } from "../log.ts";
import { Commit } from "./progress.ts";
import type { Storage } from "../storage.ts";

/** Failed writes are tried again at each tick. */
const TICK_MS = 10;

/**
 * Carries each turn's appends to the disk. Small ones, of any number of logs, share one write and one sync of the
 * journal, and reach their segments later in larger writes. Large ones go to their segments alone.
 */
export class Committer {
  /** Called after each turn's writes, with the number of bytes appended. */
  onCommit: (sizeBytes: number) => void = () => {};
  readonly #storage: Storage;
  readonly #journal: Journal;
  readonly #flushSoon: () => void;
  readonly #flushTimers: FlushTimers;
  #queued: Log[] = [];
  /** Commits whose write failed. The arena has their bytes. */
  #stalled: Commit<Log>[] = [];
  readonly #held: HeldLogs;
  #tick: Timer | undefined;
  #closed = false;

  constructor(storage: Storage, journal: Journal, turn: Turn) {
    this.#storage = storage;
    this.#journal = journal;
    this.#flushSoon = turn.once(Phase.STORE, () => this.flush());
    this.#flushTimers = new FlushTimers(storage);
    this.#held = new HeldLogs(storage);
    storage.health.whenTroubled(() => this.#keepTicking());
  }

  queued(log: Log): void {
    this.#queued.push(log);
    this.#flushSoon();
  }

  /** Writes all that is queued. Nothing refers to the requests' buffers afterwards. */
  flush(): void {
    if (this.#closed) return;
    const { tuning } = this.#storage;
    const logs = this.#queued;
    const journalled: Commit<Log>[] = [];
    let sizeBytes = 0;
    this.#queued = [];
    for (const log of logs) {
      const { queuedBytes, wroteQueued } = log;
      sizeBytes += queuedBytes;
      log.queuedBytes = 0;
      log.wroteQueued = false;
      if (log.retired) continue;
      const followsSynced = log.syncAskedOffset === log.commitAskedOffset;
      const commit = this.#begin(log);
      const sharesJournal = commit.needsSync
        ? followsSynced && queuedBytes < tuning.ownSyncBytes
        : logs.length > tuning.fewLogs && queuedBytes < tuning.ownWriteBytes;
      if (
        sharesJournal &&
        !wroteQueued &&
        !commit.needsCheckpoint &&
        this.#journal.liveBytes < tuning.maxJournalBytes
      ) {
        this.#hold(log);
        journalled.push(commit);
      } else {
        this.#writeSegments(commit);
      }
    }
    this.#writeJournal(journalled);
    this.#held.appended(sizeBytes);
    if (!this.#held.isEmpty) this.#keepTicking();
    this.onCommit(sizeBytes);
  }

  close(): void {
    this.flush();
    this.#closed = true;
    this.#tick?.cancel();
    this.#flushTimers.close();
    this.#held.close();
  }

  #begin(log: Log): Commit<Log> {
    const { settings, endOffset, hasQueuedGap } = log;
    const needsSync =
      hasQueuedGap ||
      settings.durability === "disk" ||
      settings["flush.ms"] === 0 ||
      endOffset - log.syncAskedOffset >= settings["flush.messages"];
    const commit = new Commit(log, endOffset, log.active, needsSync);
    commit.needsCheckpoint = hasQueuedGap;
    log.hasQueuedGap = false;
    log.progress.begin(commit);
    log.commitAskedOffset = endOffset;
    if (needsSync) log.syncAskedOffset = endOffset;
    else if (settings["flush.ms"] < INT64_MAX) this.#flushTimers.ensure(log);
    return commit;
  }

  /** Moves the log's queued bytes into the journal's next frame. */
  #hold(log: Log): void {
    const { frames } = this.#journal;
    if (log.hasRolled) for (const segment of log.segments.slice(log.firstUnwritten)) frames.addQueued(log, segment);
    else frames.addQueued(log, log.active);
    this.#held.add(log);
  }

  #writeSegments(commit: Commit<Log>): void {
    const log = commit.owner;
    if (!tryWriteOut(log)) {
      this.#hold(log);
      this.#stalled.push(commit);
      return;
    }
    this.#written(commit);
    if (commit.needsSync) this.#afterSync(commit.needsCheckpoint ? log.housekeeper.persist(log) : log.sync(), [commit]);
  }

  #writeJournal(commits: Commit<Log>[]): void {
    const { health } = this.#storage;
    try {
      if (!health.offline) this.#journal.write();
    } catch (error) {
      health.writeFailed(error);
    }
    if (!this.#journal.frames.isEmpty) {
      this.#stalled = this.#stalled.concat(commits);
      return;
    }
    const unsynced = commits.filter((commit) => commit.needsSync);
    if (unsynced.length > 0) this.#afterSync(this.#journal.sync(), unsynced);
    for (const commit of commits) this.#written(commit);
  }

  #written(commit: Commit<Log>): void {
    commit.state = "written";
    commit.owner.progress.advance();
    commit.owner.onProgress();
  }

  #afterSync(sync: Promise<void>, commits: Commit<Log>[]): void {
    for (const commit of commits) commit.owner.reliesOnJournal = true;
    sync.then(
      () => {
        for (const commit of commits) this.#synced(commit);
      },
      (error: unknown) => {
        this.#storage.health.writeFailed(error);
        this.#stalled = this.#stalled.concat(commits);
      },
    );
  }

  /** The note lets recovery tell damage from a torn tail. It is written before the reply, but not waited for. */
  #synced(commit: Commit<Log>): void {
    const log = commit.owner;
    const { progress } = log;
    const before = progress.syncedOffset;
    commit.state = "synced";
    progress.advance();
    if (progress.syncedOffset === before || log.retired) return;
    this.#journal.frames.addNote(log, progress.syncedOffset);
    this.#flushSoon();
    log.onProgress();
  }

  #keepTicking(): void {
    const { host, health } = this.#storage;
    if (this.#closed || health.offline) return;
    this.#tick ??= host.clock.after(TICK_MS, () => {
      this.#tick = undefined;
      this.flush();
      for (const commit of this.#stalled.splice(0)) this.#writeSegments(commit);
      this.#held.tick();
      if (!this.#held.isEmpty || !this.#journal.frames.isEmpty) this.#keepTicking();
      else health.writesCaughtUp();
    });
  }
}
