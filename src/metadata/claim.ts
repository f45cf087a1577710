// An append lands only if the log has not moved, so a change that takes long to prepare could lose every race to other
// brokers' small ones. Its broker then appends a claim, and the others wait for the next entry. No safety rests on that.
import type { Clock } from "../base/clock.ts";
import type { MetadataImage } from "./image.ts";
import type { MetadataRecord } from "./records.ts";

/** The most that a broker which has claimed, and then died, holds up the others. */
const CLAIM_MS = 2000;

/** A claim is an entry with no records, which no change is. */
export const CLAIM: readonly MetadataRecord[] = [];

/** Changes nothing, for a broker that finds it has no use for its claim. */
export function release({ clusterId }: MetadataImage): MetadataRecord[] {
  return [{ type: "cluster", clusterId }];
}

/** Whether another broker has claimed the next entry. */
export class RivalClaim {
  readonly #clock: Clock;
  #endMs: number | undefined;
  #wake: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get stands(): boolean {
    return this.#endMs !== undefined && this.#clock.elapsedMs() < this.#endMs;
  }

  /** Call with each entry that is applied. */
  note(records: readonly MetadataRecord[]): void {
    this.end();
    if (records.length === 0) this.#endMs = this.#clock.elapsedMs() + CLAIM_MS;
  }

  end(): void {
    this.#endMs = undefined;
    this.#wake?.();
  }

  /** For one caller at a time, while the claim stands. */
  ended(): Promise<void> {
    return new Promise((resolve) => {
      const timer = this.#clock.after(Math.max(0, this.#endMs! - this.#clock.elapsedMs()), () => this.end());
      this.#wake = () => {
        this.#wake = undefined;
        timer.cancel();
        resolve();
      };
    });
  }
}
