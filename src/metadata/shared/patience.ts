import type { Host } from "../../base/host.ts";
import { AccessError, KeyValueError } from "../../base/key-value.ts";
import { Sleepers } from "../../base/sleepers.ts";

const PAUSE_MS = 200;
const WARNING_PERIOD_MS = 10_000;

/** Tries calls to the store until they are answered, and tells the operator about the wait. */
export class Patience {
  /** At a start, wrong credentials are a mistake to report. Later they may be a rotation, which traffic outlives. */
  waitsForAccess = false;
  readonly #host: Pick<Host, "clock" | "logger">;
  readonly #location: string;
  readonly #sleepers: Sleepers;
  #warnedMs = -Infinity;
  #ending: Error | undefined;

  constructor(host: Pick<Host, "clock" | "logger">, location: string) {
    this.#host = host;
    this.#location = location;
    this.#sleepers = new Sleepers(host.clock);
  }

  get hasEnded(): boolean {
    return this.#ending !== undefined;
  }

  /** Throws what `end` was given, if it was called. */
  check(): void {
    if (this.#ending !== undefined) throw this.#ending;
  }

  async run<T>(call: () => Promise<T>): Promise<T> {
    const { clock, logger } = this.#host;
    for (let hasWarned = false; ; await this.pause()) {
      this.check();
      try {
        const result = await call();
        this.check();
        if (hasWarned) logger.info(`The wait for ${this.#location} is over.`);
        return result;
      } catch (error) {
        this.check();
        if (!(error instanceof KeyValueError) || (error instanceof AccessError && !this.waitsForAccess)) throw error;
        if (clock.elapsedMs() < this.#warnedMs + WARNING_PERIOD_MS) continue;
        logger.warn(`Waiting for ${this.#location}: ${error.message}.`);
        this.#warnedMs = clock.elapsedMs();
        hasWarned = true;
      }
    }
  }

  /** The time between two tries, which `end` cuts short. */
  pause(delayMs = PAUSE_MS): Promise<void> {
    return this.#sleepers.sleep(this.#ending === undefined ? delayMs : 0);
  }

  /** Makes every `run`, now or later, throw the first reason given. */
  end(reason: Error): void {
    this.#ending ??= reason;
    this.#sleepers.wakeAll();
  }
}
