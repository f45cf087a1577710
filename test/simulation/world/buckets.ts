import type { Clock } from "../../../src/base/clock.ts";
import type { StoreLocation } from "../../../src/base/object-store-url.ts";
import type { ObjectStore } from "../../../src/base/object-store.ts";
import { type Fate, MemoryObjects, type ObjectCall } from "../../support/memory-objects.ts";
import { simulatedClock } from "./clock.ts";
import { Lifetime } from "./lifetime.ts";
import type { Random } from "./random.ts";
import type { Scheduler } from "./scheduler.ts";

export type Interference = (call: ObjectCall, key: string, address: string) => Fate | undefined;

/** Object stores, by the names of their buckets. Parts and pages are tiny, so that short runs have many. */
export class SimulatedBuckets {
  /** Each is told of every request, and the first to give it a fate decides. */
  readonly interferences = new Set<Interference>();
  readonly #random: Random;
  readonly #clock: Clock;
  readonly #buckets = new Map<string, MemoryObjects>();

  constructor(scheduler: Scheduler, random: Random) {
    this.#random = random;
    this.#clock = simulatedClock(new Lifetime(scheduler), random.fork(), () => scheduler.nowMs);
  }

  named(name: string): MemoryObjects {
    if (!this.#buckets.has(name))
      this.#buckets.set(name, new MemoryObjects(this.#clock, { partBytes: 512, pageKeys: 7 }));
    return this.#buckets.get(name)!;
  }

  connect(location: StoreLocation, address: string, lifetime: Lifetime): ObjectStore {
    const fate = (call: ObjectCall, key: string): Fate => {
      if (!lifetime.alive) return { delayMs: Infinity };
      const fates = [...this.interferences].map((interfere) => interfere(call, key, address));
      return { delayMs: this.#random.magnitude(0.1, 5), ...fates.find(Boolean) };
    };
    const clock = simulatedClock(lifetime, this.#random.fork(), () => this.#clock.nowMs());
    return this.named(location.kind === "s3" ? location.bucket : location.path).connect({ clock, fate });
  }
}
