import type { Clock } from "./clock.ts";

/** Keeps the bytes that several tasks read or write, together, to a rate that may change. */
export class Throttle {
  readonly #clock: Clock;
  readonly #bytesPerSecond: () => number;
  readonly #sleepers = new Set<() => void>();
  #owedBytes = 0;
  #settledAtMs = 0;
  #closed = false;

  constructor(clock: Clock, bytesPerSecond: () => number) {
    this.#clock = clock;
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
      await this.#sleep(Math.min(1000, (this.#owedBytes / this.#bytesPerSecond()) * 1000));
      this.#settle();
    }
  }

  close(): void {
    this.#closed = true;
    for (const wake of this.#sleepers) wake();
  }

  #settle(): void {
    const nowMs = this.#clock.elapsedMs();
    this.#owedBytes = Math.max(0, this.#owedBytes - ((nowMs - this.#settledAtMs) / 1000) * this.#bytesPerSecond());
    this.#settledAtMs = nowMs;
  }

  #sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        timer.cancel();
        this.#sleepers.delete(wake);
        resolve();
      };
      const timer = this.#clock.after(delayMs, wake);
      this.#sleepers.add(wake);
    });
  }
}
