import { KeyValueError, type KeyValueStore, type LeaseId } from "../../../src/base/key-value.ts";
import { MemoryKeyValues } from "../../../src/metadata/shared/memory-key-values.ts";
import { Lifetime } from "./lifetime.ts";
import type { SimulatedNetwork } from "./network.ts";
import type { Random } from "./random.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Endpoint } from "./socket.ts";
import { Wire } from "./wire.ts";

const CALL_TIMEOUT_MS = 1500;
const LONGEST_HOLD_MS = 6000;

/** The in-memory store at an address of its own. Each call is a connection, and meets the faults of the routes to it. */
export class SimulatedEtcd {
  readonly address = "127.0.1.1";
  /** How often a call is lost, held back, repeated later, or left without its reply. */
  troubleChance = 0;
  /** By address, how long a watch takes to fire. */
  readonly watchLagsMs = new Map<string, number>();
  /** Every put that has taken effect, and who sent it. */
  readonly puts: { atMs: number; address: string; key: string; value: Buffer }[] = [];
  readonly #scheduler: Scheduler;
  readonly #network: SimulatedNetwork;
  readonly #random: Random;
  readonly #process: Lifetime;
  readonly #store: MemoryKeyValues;
  readonly #leases: LeaseId[] = [];
  #outages = 0;

  constructor(scheduler: Scheduler, network: SimulatedNetwork, random: Random) {
    this.#scheduler = scheduler;
    this.#network = network;
    this.#random = random;
    const process = (this.#process = new Lifetime(scheduler));
    this.#store = new MemoryKeyValues({
      nowMs: () => scheduler.nowMs,
      elapsedMs: () => scheduler.nowMs,
      after: (delayMs, task) => Object.assign(process.after(delayMs, task), { isTimer: true }),
      defer: (task) => process.after(0, task),
    });
  }

  /**
   * Stops the whole store until the returned function is called. Calls sent meanwhile land then. A newly elected etcd
   * leader gives every lease its full time again, and one that was only frozen lets them run out.
   */
  goOut(): () => void {
    this.#outages++;
    this.#process.pause();
    return () => {
      if (--this.#outages > 0) return;
      const link = this.#store.connect();
      if (this.#random.chance(0.6)) for (const lease of this.#leases) void link.renew(lease);
      this.#process.resume(this.#random.pick(["timers", "io"]));
    };
  }

  /** One process's way to the store. */
  connect(client: Endpoint): KeyValueStore {
    const { address, lifetime } = client;
    // It stays open, so that a call can land after its sender has closed or died.
    const link = this.#store.connect();
    const watcher = this.#store.connect();
    lifetime.onEnd(() => watcher.close());
    const unanswered = new Set<(error: Error) => void>();
    let isClosed = false;

    const call = <T>(perform: () => Promise<T>) =>
      new Promise<T>((resolve, reject) => {
        if (isClosed) throw new KeyValueError("it is closed");
        if (!lifetime.alive) return;
        const ending =
          <A>(settle: (outcome: A) => void) =>
          (outcome: A) => {
            timer.cancel();
            unanswered.delete(fail);
            settle(outcome);
          };
        const fail = ending<Error>(reject);
        const timer = lifetime.after(CALL_TIMEOUT_MS, () => fail(new KeyValueError("it did not answer in time")));
        timer.isTimer = true;
        unanswered.add(fail);
        this.#exchange(client, perform, ending(resolve), fail);
      });

    return {
      read: (ranges) => call(() => link.read(ranges)),
      write: (transaction) =>
        call(async () => {
          const result = await link.write(transaction);
          const puts = (result.succeeded && transaction.puts) || [];
          for (const { key, value } of puts) this.puts.push({ atMs: this.#scheduler.nowMs, address, key, value });
          return result;
        }),
      grant: (durationMs) =>
        call(async () => {
          const lease = await link.grant(durationMs);
          this.#leases.push(lease);
          return lease;
        }),
      renew: (lease) => call(() => link.renew(lease)),
      revoke: (lease) => call(() => link.revoke(lease)),
      compact: (revision) => call(() => link.compact(revision)),
      watch: (range, listener) => {
        const wire = this.#wire(this.address, address);
        const fire = () => !isClosed && listener();
        watcher.watch(range, () =>
          wire.carry(() => lifetime.after(this.#hopMs() + (this.watchLagsMs.get(address) ?? 0), fire)),
        );
      },
      close() {
        isClosed = true;
        watcher.close();
        for (const fail of unanswered) fail(new KeyValueError("it is closed"));
      },
    };
  }

  #exchange<T>(
    { address, lifetime }: Endpoint,
    perform: () => Promise<T>,
    succeed: (result: T) => void,
    fail: (error: Error) => void,
  ) {
    const random = this.#random;
    const trouble =
      random.chance(this.troubleChance) && random.pick(["lost", "held", "repeated", "unanswered"] as const);
    const send = (delayMs: number, isAnswered: boolean) => {
      const answer = (settle: () => void) =>
        isAnswered && this.#wire(this.address, address).carry(() => lifetime.after(this.#hopMs(), settle));
      const land = () =>
        perform().then(
          (result) => answer(() => succeed(result)),
          (error: Error) => answer(() => fail(error)),
        );
      this.#wire(address, this.address).carry(() => this.#process.after(delayMs + this.#hopMs(), land));
    };
    const heldMs = () => random.magnitude(1, LONGEST_HOLD_MS);
    if (trouble === "repeated") {
      const isFirstAnswered = random.chance(0.5);
      send(0, isFirstAnswered);
      send(heldMs(), !isFirstAnswered);
    } else if (trouble !== "lost") {
      send(trouble === "held" ? heldMs() : 0, trouble !== "unanswered");
    }
    // A connection that breaks fails its call at once.
    if (trouble && random.chance(0.5))
      lifetime.after(this.#hopMs(), () => fail(new KeyValueError("the connection broke")));
  }

  #wire(from: string, to: string): Wire {
    return new Wire(this.#network.route(from, to), this.#scheduler, this.#random);
  }

  #hopMs(): number {
    return this.#random.magnitude(0.05, 5);
  }
}
