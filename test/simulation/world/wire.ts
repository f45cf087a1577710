import type { Random } from "./random.ts";
import type { Scheduler } from "./scheduler.ts";

/** The way from one address to another. The way back is another route. */
export class Route {
  /** How many faults stop its packets. */
  cuts = 0;
  /** A packet is held up for at most this long. */
  delayMs = 0;
}

const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 120_000;

/**
 * One direction of a connection. As with TCP, nothing overtakes, and what meets a cut is sent again after ever longer
 * waits. So an old connection can deliver long after the cut has healed, and after a new one has taken its place.
 */
export class Wire {
  readonly #route: Route;
  readonly #scheduler: Scheduler;
  readonly #random: Random;
  #packets: { dueMs: number; arrive: () => void }[] = [];
  #isSevered = false;
  #heldUntilMs = 0;

  constructor(route: Route, scheduler: Scheduler, random: Random) {
    this.#route = route;
    this.#scheduler = scheduler;
    this.#random = random;
  }

  carry(arrive: () => void): void {
    if (this.#isSevered) return;
    const { cuts, delayMs } = this.#route;
    const { nowMs } = this.#scheduler;
    if (cuts === 0 && delayMs === 0 && nowMs >= this.#heldUntilMs && this.#packets.length === 0) return arrive();
    const dueMs = Math.max(nowMs + delayMs * this.#random.fraction(), this.#heldUntilMs);
    if (this.#packets.push({ dueMs, arrive }) === 1) this.#tryAt(dueMs, FIRST_RETRY_MS);
  }

  /** What is sent from now on arrives no earlier than that. */
  holdUntil(atMs: number): void {
    this.#heldUntilMs = atMs;
  }

  /** Loses what is under way. */
  clear(): void {
    this.#packets = [];
  }

  /** Loses that, and all that follows. */
  sever(): void {
    this.clear();
    this.#isSevered = true;
  }

  #tryAt(atMs: number, retryMs: number): void {
    const packets = this.#packets;
    this.#scheduler.at(atMs, () => {
      if (packets !== this.#packets) return;
      const { nowMs } = this.#scheduler;
      if (this.#route.cuts > 0) return this.#tryAt(nowMs + retryMs, Math.min(2 * retryMs, LONGEST_RETRY_MS));
      while (packets[0] && packets[0].dueMs <= nowMs) packets.shift()!.arrive();
      if (packets[0]) this.#tryAt(packets[0].dueMs, FIRST_RETRY_MS);
    });
  }
}
