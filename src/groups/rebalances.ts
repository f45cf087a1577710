import type { LastRebalance } from "./records.ts";

export interface Rebalance {
  readonly timeMs: number;
  readonly reason: string;
}

const KEPT = 10;

/** A group's rebalances under this coordinator. Only the last is stored, with the group. */
export class Rebalances {
  count = 0;
  #recent: readonly Rebalance[] = [];

  note(last: LastRebalance): void {
    this.count++;
    this.#recent = [rebalanceOf(last), ...this.#recent.slice(0, KEPT - 1)];
  }

  /** The newest first. */
  recentOr(stored: LastRebalance): readonly Rebalance[] {
    return this.count > 0 || stored.rebalanceReason === "" ? this.#recent : [rebalanceOf(stored)];
  }
}

function rebalanceOf({ rebalancedAtMs, rebalanceReason }: LastRebalance): Rebalance {
  return { timeMs: rebalancedAtMs, reason: rebalanceReason };
}
