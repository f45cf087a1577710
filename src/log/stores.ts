import { assert } from "../base/errors.ts";
import type { Uuid } from "../base/uuid.ts";
import { floorOf } from "./directory/health.ts";
import type { LogStore } from "./log-store.ts";
import type { Log } from "./log.ts";

/** A broker's data directories: a store for each that could be opened, and the paths of the rest. */
export class Stores {
  /** Resolves when no directory is left. */
  readonly failure: Promise<Error>;
  readonly #all: readonly LogStore[];
  readonly #unopened: readonly string[];

  constructor(stores: readonly LogStore[], unopenedPaths: readonly string[]) {
    this.#all = stores;
    this.#unopened = unopenedPaths;
    this.failure = Promise.all(stores.map(({ health }) => health.failure)).then((failures) =>
      failures.length === 1 ? failures[0]! : new AggregateError(failures, failures.map((it) => it.message).join(" ")),
    );
  }

  online(): LogStore[] {
    return this.#all.filter(({ health }) => !health.offline);
  }

  offlinePaths(): string[] {
    const online = this.online().map(({ path }) => path);
    const all = new Set([...this.#all.map(({ path }) => path), ...this.#unopened]);
    return [...all].filter((path) => !online.includes(path));
  }

  /** The store, if it is online. */
  byId(directoryId: Uuid | undefined): LogStore | undefined {
    return this.#all.find(({ id, health }) => id === directoryId && !health.offline);
  }

  of(log: Log): LogStore {
    const store = this.#all.find(({ storage }) => storage === log.storage);
    assert(store !== undefined, "a log belongs to a store");
    return store;
  }

  /**
   * Returns a function that deals new partitions, each to the directory that would then have the most free space for
   * each of its partitions. Directories on one file system share its space, and full ones get none while others have room.
   */
  dealer(): () => Uuid | undefined {
    const measured = this.online().flatMap((store) => {
      const space = store.health.space();
      return space === undefined ? [] : { store, space };
    });
    const seats = measured.map(({ store, space }) => {
      const sharers = measured.filter((other) => other.space.deviceId === space.deviceId).length;
      const { config, health } = store.storage;
      const roomBytes = space.freeBytes - floorOf(config.broker["log.min.free.bytes"], space);
      const shareBytes = roomBytes > 0 && health.trouble === undefined ? roomBytes / sharers : 1;
      return { id: store.id, shareBytes, count: store.logCount + 1 };
    });
    return () => {
      let best = seats[0];
      for (const seat of seats) if (seat.shareBytes / seat.count > best!.shareBytes / best!.count) best = seat;
      if (best !== undefined) best.count++;
      return best?.id;
    };
  }

  /** Closes them all, and then throws the first failure. */
  async close(): Promise<void> {
    for (const result of await Promise.allSettled(this.#all.map((store) => store.close()))) {
      if (result.status === "rejected") throw result.reason;
    }
  }
}
