import type { Timer } from "../../base/clock.ts";
import type { Log } from "../log.ts";
import type { Storage } from "../storage.ts";

/** Syncs `page-cache` logs `flush.ms` after their oldest unsynced append. No reply waits for these syncs. */
export class FlushTimers {
  readonly #storage: Storage;
  readonly #timers = new Map<Log, Timer>();

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  ensure(log: Log): void {
    if (this.#timers.has(log)) return;
    const { host, health } = this.#storage;
    const timer = host.clock.after(log.settings["flush.ms"], () => {
      this.#timers.delete(log);
      this.#flush(log).catch((error: unknown) => health.writeFailed(error));
    });
    this.#timers.set(log, timer);
  }

  close(): void {
    for (const timer of this.#timers.values()) timer.cancel();
  }

  async #flush(log: Log): Promise<void> {
    if (log.retired || this.#storage.health.offline) return;
    log.writeOut();
    await log.sync();
  }
}
