import { GIB, MIB } from "../../base/bytes.ts";
import type { DiskSpace } from "../../base/disk.ts";
import { Durations } from "../../base/durations.ts";
import { messageOf, systemCode } from "../../base/errors.ts";
import type { Host } from "../../base/host.ts";
import { Errors, Refusal } from "../../protocol/errors.ts";

const SPACE_CHECK_MS = 1000;
const AUTOMATIC_FLOOR_BYTES = 256 * MIB;
/** With this much room, none need be saved. */
export const AMPLE_ROOM_BYTES = GIB;
/** The warning comes at the first share of the disk in use, and can come again once that is back under the second. */
export const WARNING_SHARES = { from: 0.8, until: 0.75 };

/** The free space below which produce is refused, given `log.min.free.bytes`. */
export function floorOf(configuredBytes: number, { totalBytes }: DiskSpace): number {
  return configuredBytes >= 0 ? configuredBytes : Math.min(AUTOMATIC_FLOOR_BYTES, Math.floor(totalBytes / 10));
}

/**
 * Whether a data directory takes writes. It stalls while a write fails, and goes on once that write succeeds. It goes
 * offline for good when a sync fails: the kernel has then dropped the pages, and a second try would succeed falsely.
 */
export class Health {
  /** Resolves when the directory goes offline. */
  readonly failure: Promise<Error>;
  readonly syncs = new Durations();
  offline = false;
  /** Why appends are refused and those in flight cannot be acknowledged, if that is so. */
  trouble: Refusal | undefined;
  /** The free space above the floor, less what is owed, when last looked at. */
  roomBytes = Infinity;
  floorBytes = 0;
  /** The disk space that records already taken will still need. */
  owedBytes: () => number = () => 0;
  /** Called after each look at the free space, which may come in the middle of an append. */
  onSpaceChecked: () => void = () => {};
  readonly #host: Host;
  readonly #path: string;
  readonly #minFreeBytes: () => number;
  readonly #listeners: (() => void)[] = [];
  #fail!: (error: Error) => void;
  #full: Refusal | undefined;
  #hasWarned = false;
  /** Taken in this turn, and not yet written. */
  #queuedBytes = 0;
  #bytesUntilCheck = 0;
  #checkedAtMs = 0;

  constructor(host: Host, path: string, minFreeBytes: () => number) {
    this.#host = host;
    this.#path = path;
    this.#minFreeBytes = minFreeBytes;
    this.failure = new Promise((resolve) => (this.#fail = resolve));
  }

  /** Whether produce is refused for want of space. */
  get isFull(): boolean {
    return this.#full !== undefined;
  }

  get takesRecords(): boolean {
    return !this.isFull && this.trouble === undefined;
  }

  /** Counts an append against the free space, or says why there can be none. */
  admit(sizeBytes: number, nowMs: number, mayPassFloor: boolean): Refusal | undefined {
    if (this.trouble !== undefined) return this.trouble;
    this.#bytesUntilCheck -= sizeBytes;
    if (this.#bytesUntilCheck < 0 || Math.abs(nowMs - this.#checkedAtMs) > SPACE_CHECK_MS) this.checkSpace();
    const refusal = this.trouble ?? (mayPassFloor ? undefined : this.#full);
    if (refusal === undefined) this.#queuedBytes += sizeBytes;
    return refusal;
  }

  /** Call when the turn's appends have been written. */
  queueWritten(): void {
    this.#queuedBytes = 0;
  }

  /** Counts other use of the disk, so that the next look at it comes sooner. */
  spend(sizeBytes: number): void {
    this.#bytesUntilCheck -= sizeBytes;
  }

  /** Takes space that the broker can do without, if what was last seen of the disk leaves ample room after it. */
  takeSpare(sizeBytes: number): boolean {
    if (this.roomBytes === Infinity || this.roomBytes - sizeBytes < AMPLE_ROOM_BYTES) return false;
    this.roomBytes -= sizeBytes;
    this.spend(sizeBytes);
    return true;
  }

  checkSpace(): void {
    const space = this.space();
    if (space === undefined) return;
    this.#checkedAtMs = this.#host.clock.nowMs();
    // Some network and FUSE file systems have no size to report.
    if (space.totalBytes === 0) {
      this.#bytesUntilCheck = Number.MAX_SAFE_INTEGER;
      return;
    }
    this.floorBytes = floorOf(this.#minFreeBytes(), space);
    this.roomBytes = space.freeBytes - this.floorBytes - this.owedBytes() - 2 * this.#queuedBytes;
    // A small append is written twice, and others use the disk too, so look again well before the floor.
    this.#bytesUntilCheck = Math.max(this.roomBytes, this.floorBytes / 16) / 4;
    this.#warnOfShare(space);
    this.#refuseWhileFull();
    this.onSpaceChecked();
  }

  /** The listener is called when writes stall, and when the directory goes offline. */
  whenTroubled(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Undefined if the directory cannot be asked, which takes it offline. */
  space(): DiskSpace | undefined {
    try {
      return this.#host.disk.space(this.#path);
    } catch (error) {
      this.goOffline(error);
      return undefined;
    }
  }

  writeFailed(error: unknown): void {
    if (systemCode(error) === "EIO" || systemCode(error) === "EROFS") return this.goOffline(error);
    if (this.trouble !== undefined) return;
    const message = `Writes to ${this.#path} are refused until one that failed succeeds (${messageOf(error)}).`;
    this.#host.logger.error(message);
    this.trouble = new Refusal(Errors.KAFKA_STORAGE_ERROR, message);
    for (const listener of this.#listeners) listener();
  }

  writesCaughtUp(): void {
    if (this.trouble === undefined || this.offline) return;
    this.trouble = undefined;
    this.#host.logger.info(`Writes to ${this.#path} work again.`);
  }

  /** Every sync in the directory goes through here. */
  async synced(sync: Promise<void>): Promise<void> {
    const startedAtMs = this.#host.clock.elapsedMs();
    try {
      await sync;
      this.syncs.add(this.#host.clock.elapsedMs() - startedAtMs);
    } catch (error) {
      // With these a directory could not even be opened, so nothing was dropped.
      if (!["EMFILE", "ENFILE", "ENOENT"].includes(systemCode(error) ?? "")) this.goOffline(error);
      throw error;
    }
    if (this.offline) throw new Error(`${this.#path} is offline.`);
  }

  goOffline(cause: unknown): void {
    if (this.offline) return;
    const message = `The data directory ${this.#path} is offline, because the disk failed (${messageOf(cause)}).`;
    this.#host.logger.error(message);
    this.offline = true;
    this.trouble = new Refusal(Errors.KAFKA_STORAGE_ERROR, message);
    for (const listener of this.#listeners) listener();
    this.#fail(new Error(message, { cause }));
  }

  #warnOfShare({ usedBytes, freeBytes }: DiskSpace): void {
    const share = usedBytes / (usedBytes + freeBytes);
    if (share < WARNING_SHARES.until) this.#hasWarned = false;
    if (share < WARNING_SHARES.from || this.#hasWarned) return;
    this.#hasWarned = true;
    this.#host.logger.warn(
      `The disk of ${this.#path} is ${Math.floor(share * 100)}% full. ` +
        `It has ${freeBytes} bytes free, and records will be refused under ${this.floorBytes}.`,
    );
  }

  #refuseWhileFull(): void {
    if (this.roomBytes < 0 && this.#full === undefined) {
      const message = `The disk of ${this.#path} is full. Records are refused until it has ${this.floorBytes} bytes to spare (log.min.free.bytes).`;
      this.#host.logger.warn(message);
      this.#full = new Refusal(Errors.KAFKA_STORAGE_ERROR, message);
    } else if (this.roomBytes >= 0 && this.#full !== undefined) {
      this.#host.logger.info(`The disk of ${this.#path} has room again.`);
      this.#full = undefined;
    }
  }
}
