import { delay, pacer, yieldTurn } from "../../base/clock.ts";
import { Slots } from "../../base/concurrency.ts";
import { messageOf } from "../../base/errors.ts";
import type { Checkpointer } from "../checkpoint/checkpointer.ts";
import type { Producer } from "../checkpoint/saved-state.ts";
import { FileGoneError } from "../directory/descriptors.ts";
import type { Log } from "../log.ts";
import type { Segment } from "../segment/segment.ts";
import type { Storage } from "../storage.ts";
import { cutBack, cutLastFile } from "./apply.ts";
import { type CutPlan, planRestart, planTruncation } from "./plan.ts";

const RETRY_MS = 200;
const LOGS_AT_ONCE = 4;

/**
 * Cuts logs. A first checkpoint decides a cut, and tells a start to finish it. The files are then cut, and a second
 * checkpoint lets the log grow again. Logs that are cut at the same time share both.
 */
export class Cutter {
  readonly #storage: Storage;
  readonly #checkpointer: Checkpointer;
  readonly #slots = new Slots(LOGS_AT_ONCE);
  readonly #pace: () => Promise<void> | undefined;
  /** The last of each log's cuts, which run in turn. These never reject. */
  readonly #running = new Map<Log, Promise<void>>();
  #lull: Promise<void> | undefined;
  #closed = false;

  constructor(storage: Storage, checkpointer: Checkpointer) {
    this.#storage = storage;
    this.#checkpointer = checkpointer;
    this.#pace = pacer(storage.host.clock);
  }

  truncate(log: Log, offset: number): Promise<void> {
    return this.#cut(
      log,
      () => offset >= log.endOffset,
      () => planTruncation(log, offset),
    );
  }

  restartAt(log: Log, offset: number, producers?: readonly Producer[]): Promise<void> {
    return this.#cut(
      log,
      () => offset === log.startOffset && offset === log.endOffset,
      async () => planRestart(offset, producers),
    );
  }

  /** Keeps a new log from growing until nothing on the disk can pass an earlier log of its partition off as this one. */
  succeed(log: Log): void {
    const storage = this.#storage;
    const cleared = this.#inTurn(log, () =>
      this.#insist(log, async () => {
        storage.vacate(log.directory.name);
        await storage.syncName(storage.nameMade());
        await this.#checkpointer.eraseDeparted();
      }),
    );
    // It fails only once the log can take no appends anyway.
    cleared.catch(() => {});
  }

  /** A promise while a cut of the log is under way. */
  underWay(log: Log): Promise<void> | undefined {
    return this.#running.get(log);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#running.values());
  }

  #cut(log: Log, isNeedless: () => boolean, plan: () => Promise<CutPlan>): Promise<void> {
    if (!log.isBeingCut && isNeedless()) return Promise.resolve();
    return this.#inTurn(log, async () => {
      this.#check(log);
      if (isNeedless()) return;
      const dropped = await this.#slots.run(() => this.#decide(log, plan));
      await this.#persist(log);
      await this.#insist(log, () => this.#slots.run(() => this.#cutFiles(log, dropped)));
      await this.#persist(log);
      log.allDurable();
    });
  }

  #inTurn(log: Log, work: () => Promise<void>): Promise<void> {
    log.isBeingCut = true;
    const done = (this.#running.get(log) ?? Promise.resolve()).then(work).finally(() => {
      if (this.#running.get(log) !== ended) return;
      this.#running.delete(log);
      log.isBeingCut = this.#isOver(log);
    });
    const ended: Promise<void> = done.catch(() => {});
    this.#running.set(log, ended);
    return done;
  }

  /** Cuts the log in memory, and returns the segments that it lost. */
  async #decide(log: Log, plan: () => Promise<CutPlan>): Promise<Segment[]> {
    for (;;) {
      await this.#pace();
      // This turn's commit would otherwise speak of the log after the cut.
      if (log.queuedBytes > 0) await yieldTurn(this.#storage.host.clock);
      await this.#insist(log, async () => log.writeOut());
      const { startOffset } = log;
      const segments = [...log.segments];
      // Retention and compaction go on meanwhile.
      const isCurrent = (): boolean =>
        log.startOffset === startOffset && log.active === segments.at(-1) && segments.every((it) => log.has(it));
      const planned = await plan().catch((error: unknown) => {
        if (isCurrent()) throw error;
      });
      this.#check(log);
      if (planned !== undefined && isCurrent() && log.queuedBytes === 0) return cutBack(log, planned);
    }
  }

  async #cutFiles(log: Log, dropped: Segment[]): Promise<void> {
    for (; dropped.length > 0; dropped.pop()) {
      await this.#pace();
      this.#check(log);
      log.housekeeper.discard(log, dropped.at(-1)!, true);
    }
    await this.#pace();
    this.#check(log);
    cutLastFile(log);
  }

  /** It lets the logs that are waiting for a slot go first, so that one checkpoint takes them all. */
  async #persist(log: Log): Promise<void> {
    await (this.#lull ??= this.#slots.run(async () => {}).finally(() => (this.#lull = undefined)));
    await this.#insist(log, () => this.#checkpointer.persist(log, []));
  }

  /** A cut cannot be taken back, so its writes are tried until they work, as failed writes are. */
  async #insist(log: Log, step: () => Promise<void>): Promise<void> {
    for (;;) {
      this.#check(log);
      try {
        await step();
        break;
      } catch (error) {
        this.#check(log);
        log.housekeeper.warn(`${log.directory.name} takes no records until it can be cut (${messageOf(error)}).`);
        await delay(this.#storage.host.clock, RETRY_MS);
      }
    }
    this.#check(log);
  }

  #check(log: Log): void {
    if (this.#isOver(log)) throw new FileGoneError(`${log.directory.path} is no longer in use.`);
  }

  /** Only this ends a cut halfway, and the log then never grows again. */
  #isOver(log: Log): boolean {
    return log.retired || this.#closed || this.#storage.health.offline;
  }
}
