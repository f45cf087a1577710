import type { Clock, Timer } from "../../base/clock.ts";
import {
  type KeyRange,
  type KeyValue,
  KeyValueError,
  type KeyValueStore,
  type LeaseId,
  only,
  type Transaction,
} from "../../base/key-value.ts";
import { countBefore } from "../../base/search.ts";

/** One broker's way to the store. */
export interface MemoryLink extends KeyValueStore {
  /** While it is set, every call fails and no watch fires. */
  isCutOff: boolean;
}

interface Item extends KeyValue {
  readonly lease: LeaseId | undefined;
}

/** Stands in for etcd where a cluster runs in one process. It keeps no history. */
export class MemoryKeyValues {
  readonly #clock: Clock;
  /** In key order. */
  readonly #items: Item[] = [];
  readonly #leases = new Map<LeaseId, { readonly durationMs: number; readonly expiry: Timer }>();
  readonly #watches = new Set<{ readonly range: KeyRange; readonly notify: () => void }>();
  #revision = 1;
  #leasesGranted = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  connect(): MemoryLink {
    const watches: { range: KeyRange; notify: () => void }[] = [];
    let isClosed = false;
    const call = async <T>(perform: () => T): Promise<T> => {
      if (isClosed || link.isCutOff) throw new KeyValueError("it cannot be reached");
      return perform();
    };
    const link: MemoryLink = {
      isCutOff: false,
      read: (ranges) =>
        call(() => ({ revision: this.#revision, found: ranges.map((range) => this.#within(range, range.limit)) })),
      write: (transaction) => call(() => this.#write(transaction)),
      watch: (range, listener) => {
        if (isClosed) return;
        const notify = (): void =>
          this.#clock.defer(() => {
            if (!isClosed && !link.isCutOff) listener();
          });
        watches.push({ range, notify });
        this.#watches.add(watches.at(-1)!);
        notify();
      },
      grant: (durationMs) => call(() => this.#extend(String(++this.#leasesGranted), durationMs)),
      renew: (id) =>
        call(() => {
          const lease = this.#leases.get(id);
          if (lease !== undefined) this.#extend(id, lease.durationMs);
          return lease !== undefined;
        }),
      revoke: (id) => call(() => this.#revoke(id)),
      compact: () => call(() => {}),
      close: () => {
        isClosed = true;
        for (const watch of watches) this.#watches.delete(watch);
      },
    };
    return link;
  }

  /** Ends every lease, so that no timer is left. */
  close(): void {
    for (const id of this.#leases.keys()) this.#revoke(id);
  }

  #indexOf(key: string): number {
    return countBefore(this.#items.length, (index) => this.#items[index]!.key < key);
  }

  #within({ from, to }: KeyRange, limit = Infinity): Item[] {
    const first = this.#indexOf(from);
    return this.#items.slice(first, Math.min(this.#indexOf(to), first + limit));
  }

  #write({ when = [], puts = [], deletes = [] }: Transaction): { revision: number; succeeded: boolean } {
    const succeeded = when.every(({ key, value }) => {
      const [item] = this.#within(only(key));
      return value === undefined ? item === undefined : item?.value.equals(value);
    });
    if (!succeeded) return { revision: this.#revision, succeeded };
    if (puts.some(({ lease }) => lease !== undefined && !this.#leases.has(lease))) {
      throw new KeyValueError("the lease has ended");
    }
    const changed = deletes.flatMap(({ from, to }) => {
      const first = this.#indexOf(from);
      return this.#items.splice(first, this.#indexOf(to) - first).map(({ key }) => key);
    });
    for (const { key, value, lease } of puts) {
      const [old] = this.#within(only(key));
      const item = { key, value: Buffer.from(value), createRevision: old?.createRevision ?? this.#revision + 1, lease };
      this.#items.splice(this.#indexOf(key), old === undefined ? 0 : 1, item);
      changed.push(key);
    }
    if (changed.length > 0) this.#revision++;
    for (const { range, notify } of this.#watches) {
      if (changed.some((key) => key >= range.from && key < range.to)) notify();
    }
    return { revision: this.#revision, succeeded };
  }

  #extend(id: LeaseId, durationMs: number): LeaseId {
    this.#leases.get(id)?.expiry.cancel();
    this.#leases.set(id, { durationMs, expiry: this.#clock.after(durationMs, () => this.#revoke(id)) });
    return id;
  }

  #revoke(id: LeaseId): void {
    this.#leases.get(id)?.expiry.cancel();
    this.#leases.delete(id);
    this.#write({ deletes: this.#items.filter(({ lease }) => lease === id).map(({ key }) => only(key)) });
  }
}
