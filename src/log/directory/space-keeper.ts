import { KIB } from "../../base/bytes.ts";
import { type Timer, yieldTurn } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { CHUNK_BYTES } from "../commit/arena.ts";
import { checkpointPath } from "../checkpoint/checkpoint-file.ts";
import type { Checkpointer } from "../checkpoint/checkpointer.ts";
import { checkPresence } from "./data-directory.ts";
import type { Housekeeper } from "../checkpoint/housekeeper.ts";
import type { Journal } from "../commit/journal.ts";
import type { Log } from "../log.ts";
import type { Reserve } from "./reserve.ts";
import type { Storage } from "../storage.ts";

const FIRST_LOOK_MS = 1000;
const LOOK_PERIOD_MS = 5000;
/** A block each for a partition's directory and its five files. */
const NEW_LOG_BYTES = 24 * KIB;
/** With less room than this many reserves, the reserve does not wait for the first look. */
const TIGHT_RESERVES = 1024;

/** Watches a data directory's disk: keeps its reserve up, and gives back what the broker can spare as it fills. */
export class SpaceKeeper {
  readonly #storage: Storage;
  readonly #reserve: Reserve;
  readonly #journal: Journal;
  readonly #checkpointer: Checkpointer;
  readonly #housekeeper: Housekeeper;
  /** Logs that have had their first records, and whose files may not all be made yet. */
  #newLogs: Log[] = [];
  #timer: Timer | undefined;
  #hasLooked = false;
  /** A start and retention both write a new checkpoint beside the old one, before they free anything. */
  #checkpointBytes = 0;
  #relief: Promise<void> | undefined;

  constructor(storage: Storage, reserve: Reserve, journal: Journal, checkpointer: Checkpointer, keeper: Housekeeper) {
    this.#storage = storage;
    this.#reserve = reserve;
    this.#journal = journal;
    this.#checkpointer = checkpointer;
    this.#housekeeper = keeper;
    storage.health.owedBytes = () => this.#owedBytes();
    reserve.onDrawn = () => storage.health.spend(Infinity);
  }

  start(): void {
    this.#storage.health.onSpaceChecked = () => this.#respond();
    this.#lookIn(FIRST_LOOK_MS);
  }

  logBegun(log: Log): void {
    this.#newLogs.push(log);
    this.#storage.health.spend(NEW_LOG_BYTES);
  }

  async close(): Promise<void> {
    this.#timer?.cancel();
    this.#storage.health.onSpaceChecked = () => {};
    this.#reserve.stopGrowing();
    await this.#relief;
  }

  #lookIn(delayMs: number): void {
    const { host, health, path } = this.#storage;
    this.#timer = host.clock.after(delayMs, () => {
      this.#hasLooked = true;
      this.#lookIn(LOOK_PERIOD_MS);
      try {
        checkPresence(host.disk, path);
        this.#checkpointBytes = host.disk.sizeOf(checkpointPath(path)) ?? 0;
      } catch (error) {
        return health.goOffline(error);
      }
      health.checkSpace();
    });
  }

  /** What a restart would have to write. */
  #owedBytes(): number {
    this.#newLogs = this.#newLogs.filter((log) => log.isChanged && !log.retired);
    return this.#newLogs.length * NEW_LOG_BYTES + Math.max(0, this.#storage.arena.usedBytes - CHUNK_BYTES);
  }

  #respond(): void {
    const { health, tuning } = this.#storage;
    const { roomBytes, floorBytes } = health;
    if (this.#hasLooked || roomBytes < TIGHT_RESERVES * tuning.leastReserveBytes) {
      const wantedBytes = tuning.leastReserveBytes + this.#checkpointBytes + this.#owedBytes();
      this.#reserve.want(Math.floor(Math.min(wantedBytes, floorBytes / 2)), roomBytes);
    }
    if (roomBytes < 2 * floorBytes) this.#relief ??= this.#relieve().finally(() => (this.#relief = undefined));
  }

  /** The journal holds a second copy of small appends, and the broker's own go on when the disk is full. */
  async #relieve(): Promise<void> {
    const { host, health, path } = this.#storage;
    await yieldTurn(host.clock);
    try {
      const isJournalDue = this.#journal.liveBytes > health.floorBytes / (health.isFull ? 16 : 2);
      if (isJournalDue || (health.isFull && this.#newLogs.length > 0)) await this.#checkpointer.run();
      await this.#journal.shrink(0);
      if (health.isFull) await this.#housekeeper.sweep(true);
    } catch (error) {
      host.logger.debug(`No space could be given back in ${path} (${messageOf(error)}).`);
    }
  }
}
