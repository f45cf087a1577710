import { MIB } from "../base/bytes.ts";
import type { DiskSpace } from "../base/disk.ts";
import { messageOf, systemCode } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import { Errors, Refusal } from "../protocol/errors.ts";

const SPACE_CHECK_MS = 1000;
const AUTOMATIC_FLOOR_BYTES = 256 * MIB;

/**
 * Whether a data directory takes writes. It stalls while a write fails, and goes on once that write succeeds. It goes
 * offline for good when a sync fails: the kernel has then dropped the pages, and a second try would succeed falsely.
 */
export class Health {
  /** Resolves when the directory goes offline. */
  readonly failure: Promise<Error>;
  offline = false;
  /** Why appends are refused and those in flight cannot be acknowledged, if that is so. */
  trouble: Refusal | undefined;
  /** The free space above the floor, when last looked at. */
  roomBytes = Infinity;
  readonly #host: Host;
  readonly #path: string;
  readonly #minFreeBytes: () => number;
  readonly #listeners: (() => void)[] = [];
  #fail!: (error: Error) => void;
  #full: Refusal | undefined;
  #bytesUntilCheck = 0;
  #checkedAtMs = 0;

  constructor(host: Host, path: string, minFreeBytes: () => number) {
    this.#host = host;
    this.#path = path;
    this.#minFreeBytes = minFreeBytes;
    this.failure = new Promise((resolve) => (this.#fail = resolve));
  }

  /** Counts an append against the free space, or says why there can be none. */
  admit(sizeBytes: number, nowMs: number, mayPassFloor: boolean): Refusal | undefined {
    if (this.trouble !== undefined) return this.trouble;
    this.#bytesUntilCheck -= sizeBytes;
    if (this.#bytesUntilCheck < 0 || Math.abs(nowMs - this.#checkedAtMs) > SPACE_CHECK_MS) this.#checkSpace(nowMs);
    return mayPassFloor ? undefined : this.#full;
  }

  /** The listener is called when writes stall, and when the directory goes offline. */
  whenTroubled(listener: () => void): void {
    this.#listeners.push(listener);
  }

  space(): DiskSpace {
    return this.#host.disk.space(this.#path);
  }

  writeFailed(error: unknown): void {
    if (systemCode(error) === "EIO") return this.#goOffline(error);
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
    try {
      await sync;
    } catch (error) {
      // With these a directory could not even be opened, so nothing was dropped.
      if (!["EMFILE", "ENFILE", "ENOENT"].includes(systemCode(error) ?? "")) this.#goOffline(error);
      throw error;
    }
    if (this.offline) throw new Error(`${this.#path} is offline.`);
  }

  #goOffline(cause: unknown): void {
    if (this.offline) return;
    const message = `The data directory ${this.#path} is offline, because the disk failed (${messageOf(cause)}).`;
    this.#host.logger.error(message);
    this.offline = true;
    this.trouble = new Refusal(Errors.KAFKA_STORAGE_ERROR, message);
    for (const listener of this.#listeners) listener();
    this.#fail(new Error(message, { cause }));
  }

  #checkSpace(nowMs: number): void {
    const { freeBytes, totalBytes } = this.space();
    const configured = this.#minFreeBytes();
    const floorBytes = configured >= 0 ? configured : Math.min(AUTOMATIC_FLOOR_BYTES, Math.floor(totalBytes / 10));
    this.#checkedAtMs = nowMs;
    this.roomBytes = freeBytes - floorBytes;
    // A small append is written twice, and others use the disk too, so look again well before the floor.
    this.#bytesUntilCheck = this.roomBytes / 4;
    if (this.roomBytes < 0 && this.#full === undefined) {
      const message = `Records are refused while the disk of ${this.#path} has under ${floorBytes} bytes free (log.min.free.bytes).`;
      this.#host.logger.warn(message);
      this.#full = new Refusal(Errors.KAFKA_STORAGE_ERROR, message);
    } else if (this.roomBytes >= 0 && this.#full !== undefined) {
      this.#host.logger.info(`The disk of ${this.#path} has room again.`);
      this.#full = undefined;
    }
  }
}
