import type { Clock } from "./clock.ts";
import { Sleepers } from "./sleepers.ts";

/** Keeps the bytes that several tasks read or write, together, to a rate that may change. */
export class Throttle {
  readonly #clock: Clock;
  readonly #bytesPerSecond: () => number;
  readonly #sleepers: Sleepers;
  #owedBytes = 0;
  #settledAtMs = 0;
  #closed = false;

  constructor(clock: Clock, bytesPerSecond: () => number) {
    this.#clock = clock;
    this.#sleepers = new Sleepers(clock);
    this.#bytesPerSecond = bytesPerSecond;
  }

  /** What is worth a tenth of a second. */
  get burstBytes(): number {
    return this.#bytesPerSecond() / 10;
  }

  async spend(sizeBytes: number): Promise<void> {
    this.#settle();
    this.#owedBytes += sizeBytes;
    while (this.#owedBytes > this.burstBytes && !this.#closed) {
      await this.#sleepers.sleep(Math.min(1000, (this.#owedBytes / this.#bytesPerSecond()) * 1000));
      this.#settle();
    }
  }

  close(): void {
    this.#closed = true;
    this.#sleepers.wakeAll();
  }

  #settle(): void {
    const nowMs = this.#clock.elapsedMs();
    this.#owedBytes = Math.max(0, this.#owedBytes - ((nowMs - this.#settledAtMs) / 1000) * this.#bytesPerSecond());
    this.#settledAtMs = nowMs;
  }
}
