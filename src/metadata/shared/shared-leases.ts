import type { Clock, Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Host } from "../../base/host.ts";
import type { LeaseId } from "../../base/key-value.ts";
import type { Logger } from "../../base/logger.ts";
import type { LeaseHolder, Leases } from "../leases.ts";
import { STOPPING, StoreError } from "../store.ts";
import type { SharedLog, View } from "./shared-log.ts";

/** With the default lease of 3 s, what is left after one period outlasts an election in etcd, which takes up to 2 s. */
export const RENEWALS_PER_LEASE = 6;
const RELEASE_DEADLINE_MS = 1000;

interface Lease {
  readonly id: LeaseId;
  /** When its key was put. */
  readonly revision: number;
  /** By our clock. The store's own deadline is never earlier. */
  endMs: number;
}

/** This broker's lease, and what it knows of the others'. Its owner calls `renew`, `observe` and `confirm`. */
export class SharedLeases implements Leases {
  holders: readonly LeaseHolder[] = [];
  /** Set while this broker cannot follow the cluster, and so had better be fenced. */
  isSuspended = false;
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #log: SharedLog;
  readonly #durationMs: number;
  readonly #listeners: (() => void)[] = [];
  #self: LeaseHolder | undefined;
  #waiter: { resolve(): void; reject(error: Error): void } | undefined;
  #lease: Lease | undefined;
  #isTaking = false;
  #hasWarned = false;
  #isListed = false;
  #appliedRevision = 0;
  /** Unless the store answers again, it counts as out of reach from then on. */
  #inReachUntilMs = -Infinity;
  #mayFenceFromMs = Infinity;
  #announced = "";
  #nextChange: Timer | undefined;
  #isClosed = false;

  constructor({ clock, logger }: Pick<Host, "clock" | "logger">, log: SharedLog, durationMs: number) {
    this.#clock = clock;
    this.#logger = logger;
    this.#log = log;
    this.#durationMs = durationMs;
  }

  /** A new lease counts only once this broker has applied all that was decided while it had none. */
  get isHeld(): boolean {
    const lease = this.#lease;
    if (!this.#isListed || lease === undefined || this.#appliedRevision < lease.revision) return false;
    return this.#clock.elapsedMs() < lease.endMs;
  }

  get mayFence(): boolean {
    const nowMs = this.#clock.elapsedMs();
    return nowMs >= this.#mayFenceFromMs && nowMs < this.#inReachUntilMs;
  }

  hold(nodeId: number, brokerEpoch: number): Promise<void> {
    if (this.#isClosed) return Promise.reject(new StoreError(STOPPING));
    this.#forget();
    this.#self = { nodeId, brokerEpoch };
    this.renew();
    return new Promise((resolve, reject) => (this.#waiter = { resolve, reject }));
  }

  async release(): Promise<void> {
    const lease = this.#lease;
    this.#forget();
    this.announce();
    if (lease === undefined) return;
    await new Promise<void>((resolve) => {
      const timer = this.#clock.after(RELEASE_DEADLINE_MS, resolve);
      void this.#log.store
        .revoke(lease.id)
        .then(resolve, () => resolve())
        .finally(() => timer.cancel());
    });
  }

  subscribe(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Never waits for an earlier renewal, which may be stuck at a member that has stopped. */
  renew(): void {
    const [self, lease] = [this.#self, this.#lease];
    if (self === undefined || this.isSuspended) return;
    if (lease === undefined) return void this.#take(self);
    const sentMs = this.#clock.elapsedMs();
    this.#log.store.renew(lease.id).then(
      (isAlive) => {
        if (this.#lease !== lease) return;
        if (isAlive) lease.endMs = Math.max(lease.endMs, sentMs + this.#durationMs);
        else this.#lapse();
        this.announce();
      },
      () => {},
    );
  }

  /** Takes in a view before its entries are applied. Listeners hear of it at the next `announce`. */
  observe({ holders, revision }: View): void {
    const nowMs = this.#clock.elapsedMs();
    if (nowMs >= this.#inReachUntilMs) this.#mayFenceFromMs = nowMs + this.#durationMs;
    // A shorter silence cannot have cost a broker that renews on time its lease.
    this.#inReachUntilMs = nowMs + this.#durationMs * (1 - 2 / RENEWALS_PER_LEASE);

    const newest = new Map<number, number>();
    for (const { nodeId, brokerEpoch } of holders) newest.set(nodeId, Math.max(brokerEpoch, newest.get(nodeId) ?? 0));
    this.holders = holders.filter(({ nodeId, brokerEpoch }) => newest.get(nodeId) === brokerEpoch);
    const self = this.#self;
    this.#isListed = self !== undefined && newest.get(self.nodeId) === self.brokerEpoch;
    if (!this.#isListed && revision >= (this.#lease?.revision ?? Infinity)) this.#lapse();
  }

  /** Call once all of the view's entries are applied. */
  confirm({ revision }: View): void {
    this.#appliedRevision = revision;
    this.announce();
  }

  /** Tells the listeners of any change, and looks again when time alone would make one. */
  announce(): void {
    if (this.#isClosed) return;
    const nowMs = this.#clock.elapsedMs();
    const edges = [this.#lease?.endMs ?? 0, this.#mayFenceFromMs, this.#inReachUntilMs];
    const nextMs = Math.min(...edges.filter((edgeMs) => edgeMs > nowMs));
    this.#nextChange?.cancel();
    if (nextMs < Infinity) this.#nextChange = this.#clock.after(Math.ceil(nextMs - nowMs), () => this.announce());

    if (this.isHeld) this.#waiter?.resolve();
    const state = JSON.stringify([this.isHeld, this.mayFence, this.holders]);
    if (state === this.#announced) return;
    this.#announced = state;
    for (const listener of this.#listeners) listener();
  }

  /** The lease is left to run out. */
  close(): void {
    this.#forget();
    this.#inReachUntilMs = -Infinity;
    this.announce();
    this.#nextChange?.cancel();
    this.#isClosed = true;
  }

  #forget(): void {
    this.#waiter?.reject(new StoreError(STOPPING));
    this.#self = this.#lease = this.#waiter = undefined;
    this.#isListed = false;
  }

  #lapse(): void {
    this.#logger.warn("This broker's lease has ended.");
    this.#lease = undefined;
    this.renew();
  }

  /** Ends the leases of this node's earlier starts, and gives way to a later one's. */
  async #take(self: LeaseHolder): Promise<void> {
    const { nodeId, brokerEpoch } = self;
    if (this.#isTaking || this.holders.some((it) => it.nodeId === nodeId && it.brokerEpoch > brokerEpoch)) return;
    const { store, keys } = this.#log;
    const endMs = this.#clock.elapsedMs() + this.#durationMs;
    this.#isTaking = true;
    try {
      const id = await store.grant(this.#durationMs);
      const { revision } = await store.write({
        puts: [{ key: keys.lease(self), value: Buffer.alloc(0), lease: id }],
        deletes: [{ from: keys.lease({ nodeId, brokerEpoch: 0 }), to: keys.lease(self) }],
      });
      this.#hasWarned = false;
      if (this.#self === self) this.#lease = { id, revision, endMs };
      else await store.revoke(id);
    } catch (error) {
      if (!this.#hasWarned && this.#self === self) this.#logger.warn(`Cannot take a lease yet: ${messageOf(error)}.`);
      this.#hasWarned = true;
    }
    this.#isTaking = false;
    this.announce();
  }
}
