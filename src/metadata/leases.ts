export interface LeaseHolder {
  readonly nodeId: number;
  readonly brokerEpoch: number;
}

/** Which brokers are alive. A lease lasts `broker.session.timeout.ms`. */
export interface Leases {
  /**
   * Resolves once this broker is among the holders, however long that takes; from then on it takes a new lease
   * whenever one lapses. Rejects with `StoreError` if `release` is called or the store is closed first.
   */
  hold(nodeId: number, brokerEpoch: number): Promise<void>;
  /** Ends in bounded time, and never rejects: a lease that cannot be given back runs out. */
  release(): Promise<void>;
  /** Judged by our own monotonic clock, from when the last confirmed renewal was sent. */
  readonly isHeld: boolean;
  /** Oldest first, one for each node, and never older than the image. The first is the controller. */
  readonly holders: readonly LeaseHolder[];
  /** False while the store is out of reach and for one lease after, so that the others can take theirs again. */
  readonly mayFence: boolean;
  /** The listener is called when any of the three has changed. */
  subscribe(listener: () => void): void;
}

/** A lone broker's lease never lapses. */
export class LoneLeases implements Leases {
  holders: readonly LeaseHolder[] = [];
  readonly mayFence = true;
  readonly #listeners: (() => void)[] = [];

  get isHeld(): boolean {
    return this.holders.length > 0;
  }

  async hold(nodeId: number, brokerEpoch: number): Promise<void> {
    this.#set([{ nodeId, brokerEpoch }]);
  }

  async release(): Promise<void> {
    this.#set([]);
  }

  subscribe(listener: () => void): void {
    this.#listeners.push(listener);
  }

  #set(holders: readonly LeaseHolder[]): void {
    this.holders = holders;
    for (const listener of this.#listeners) listener();
  }
}
