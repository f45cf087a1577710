import { KIB } from "../../base/bytes.ts";
import { Queue } from "../../base/queue.ts";
import type { TailraceError } from "../errors.ts";
import type { TopicLayout } from "../metadata.ts";
import type { Entry } from "./entry.ts";
import { Lane } from "./lane.ts";
import { murmur2 } from "./murmur2.ts";
import { putBytes } from "./payloads.ts";
import type { Send, Stub } from "./send.ts";

/** Records without a key fill one partition by this much, and then the next (KIP-794). It is Java's default. */
const STICKY_BYTES = 16 * KIB;

const keyScratch = Buffer.allocUnsafeSlow(KIB);

export interface Waiter {
  readonly entry: Entry;
  readonly stub: Stub;
  readonly send: Send;
  readonly sinceMs: number;
}

/** A topic as its producer sees it. */
export class Topic {
  readonly name: string;
  /** The last good one. */
  layout: TopicLayout | undefined;
  batchBytes: number;
  /** Records that wait for the layout or for room, and any that came after them. */
  readonly waiters = new Queue<Waiter>();
  /** Why its layout could not be learnt, the last time that it was asked for. */
  lookupError: TailraceError | undefined;
  /** When the last look-up that was answered began. */
  askedAtMs = -Infinity;
  readonly #lanes: (Lane | undefined)[] = [];
  #sticky: number;
  #stickyLeftBytes = 0;

  constructor(name: string, batchBytes: number, firstSticky: number) {
    this.name = name;
    this.batchBytes = batchBytes;
    this.#sticky = firstSticky;
  }

  /** Undefined if the layout is unknown, or lacks the partition that the record names. */
  laneFor(entry: Entry): Lane | undefined {
    if (this.layout === undefined) return undefined;
    const count = this.layout.leaders.length;
    let { partition } = entry;
    if (partition >= count) return undefined;
    if (partition < 0) partition = entry.key === null ? this.#stick(entry) : (hashOf(entry) & 0x7fffffff) % count;
    return (this.#lanes[partition] ??= new Lane(this, partition));
  }

  #stick(entry: Entry): number {
    const { leaders } = this.layout!;
    if (this.#stickyLeftBytes <= 0 || !this.#isHealthy(this.#sticky)) {
      let tries = leaders.length;
      do this.#sticky = (this.#sticky + 1) % leaders.length;
      while (!this.#isHealthy(this.#sticky) && --tries > 0);
      this.#stickyLeftBytes = Math.min(STICKY_BYTES, this.batchBytes);
    }
    this.#stickyLeftBytes -= entry.fieldsBytes;
    return this.#sticky;
  }

  #isHealthy(partition: number): boolean {
    return (this.layout!.leaders[partition]?.leaderId ?? -1) >= 0;
  }
}

function hashOf({ key, keyLength }: Entry): number {
  if (typeof key !== "string") return murmur2(key!, keyLength);
  if (keyLength > keyScratch.length) return murmur2(Buffer.from(key), keyLength);
  putBytes(keyScratch, 0, key, keyLength);
  return murmur2(keyScratch, keyLength);
}
