import { KIB, MIB } from "../base/bytes.ts";
import { Phase, type Turn } from "../base/turn.ts";
import { OWN_SLAB_BYTES } from "./limits.ts";

const SMALLEST_BYTES = 4 * KIB;
/** Larger slabs are made to measure, and not kept. */
const LARGEST_POOLED_BYTES = 4 * MIB;
const MAX_FREE_BYTES = 32 * MIB;
/** While less than this is in use, connections may take more than they need, to read many requests at once. */
const PLENTY_BELOW_BYTES = 32 * MIB;
export const BULK_SLAB_BYTES = MIB;

/** Memory that requests are read into. */
export interface Slab {
  readonly bytes: Buffer;
  users: number;
  /** Whether its connection has yet to finish a request that needed shared memory. */
  isOnTrial: boolean;
}

/** Lends reused buffers, and counts them against the limit on bytes in flight. */
export class SlabPool {
  readonly #limitBytes: number;
  readonly #recycleSoon: () => void;
  /** By the size's power of two. */
  readonly #free: Slab[][] = Array.from({ length: 32 }, () => []);
  readonly #released: Slab[] = [];
  readonly #waiters = new Set<() => void>();
  #freeBytes = 0;
  #usedBytes = 0;
  #trialBytes = 0;
  #largeCount = 0;

  /** As in Kafka, a limit of 0 or less is none. */
  constructor(turn: Turn, limitBytes: number) {
    this.#limitBytes = limitBytes <= 0 ? Infinity : limitBytes;
    this.#recycleSoon = turn.once(Phase.RELEASE, () => this.#recycle());
  }

  get hasPlenty(): boolean {
    return this.#usedBytes + BULK_SLAB_BYTES <= Math.min(PLENTY_BELOW_BYTES, this.#limitBytes / 4);
  }

  get hasWaiters(): boolean {
    return this.#waiters.size > 0;
  }

  /**
   * Very large requests leave a quarter to the rest, and one of them always fits, whatever the limit. Connections on
   * trial leave a quarter too, so that senders that stall cannot hold up those that are at work.
   */
  hasRoomFor(sizeBytes: number, isOnTrial: boolean): boolean {
    if (isOnTrial && this.#trialBytes >= this.#limitBytes * 0.75) return false;
    if (sizeBytes <= LARGEST_POOLED_BYTES) return this.#usedBytes < this.#limitBytes;
    return this.#largeCount === 0 || this.#usedBytes + sizeBytes <= this.#limitBytes * 0.75;
  }

  /** Calls back, once, when memory has come free. */
  wait(retry: () => void): void {
    this.#waiters.add(retry);
  }

  stopWaiting(retry: () => void): void {
    this.#waiters.delete(retry);
  }

  /** A slab of at least that size, with one user. */
  take(sizeBytes: number, isOnTrial: boolean): Slab {
    let slab: Slab;
    if (sizeBytes > LARGEST_POOLED_BYTES) {
      this.#largeCount++;
      slab = { bytes: Buffer.allocUnsafeSlow(sizeBytes), users: 0, isOnTrial };
    } else {
      const power = powerFor(Math.max(sizeBytes, SMALLEST_BYTES));
      const free = this.#free[power]!.pop();
      if (free !== undefined) this.#freeBytes -= free.bytes.length;
      slab = free ?? { bytes: Buffer.allocUnsafeSlow(1 << power), users: 0, isOnTrial };
    }
    slab.users = 1;
    slab.isOnTrial = isOnTrial;
    this.#count(slab, 1);
    return slab;
  }

  /** The bytes stay as they are until the end of the turn, since appends that are queued point into them. */
  release(slab: Slab): void {
    if (--slab.users > 0) return;
    this.#released.push(slab);
    this.#recycleSoon();
  }

  /** Gives the unused slabs' memory back. */
  trim(): void {
    for (const free of this.#free) free.length = 0;
    this.#freeBytes = 0;
  }

  #count({ bytes, isOnTrial }: Slab, sign: 1 | -1): void {
    if (bytes.length <= OWN_SLAB_BYTES) return;
    this.#usedBytes += sign * bytes.length;
    if (isOnTrial) this.#trialBytes += sign * bytes.length;
  }

  #recycle(): void {
    for (let slab = this.#released.pop(); slab !== undefined; slab = this.#released.pop()) {
      const sizeBytes = slab.bytes.length;
      this.#count(slab, -1);
      if (sizeBytes > LARGEST_POOLED_BYTES) {
        this.#largeCount--;
      } else if (this.#freeBytes + sizeBytes <= MAX_FREE_BYTES) {
        this.#free[powerFor(sizeBytes)]!.push(slab);
        this.#freeBytes += sizeBytes;
      }
    }
    if (this.#waiters.size === 0) return;
    const waiters = [...this.#waiters];
    this.#waiters.clear();
    for (const retry of waiters) retry();
  }
}

function powerFor(sizeBytes: number): number {
  return 32 - Math.clz32(sizeBytes - 1);
}
