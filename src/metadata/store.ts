/** Encoded records that take effect together. Each change's sequence number is one above the last, from 1 on. */
export interface StoreEntry {
  readonly sequence: number;
  readonly bytes: Buffer;
}

/** The store could not take a write. Its message is fit for a client. */
export class StoreError extends Error {
  override readonly name = "StoreError";
}

/** The write failed, and yet the next start may find it. */
export class UncertainStoreError extends StoreError {}

/** Where the metadata log lives. Its owner makes one call at a time, and `follow` first. */
export interface MetadataStore {
  /** Where an operator would look for it. */
  readonly location: string;
  /** Resolves if a failed sync has made it read-only for good. */
  readonly failure: Promise<unknown>;
  /** True while a snapshot would be worth its cost. */
  readonly wantsSnapshot: boolean;
  /**
   * Passes the latest snapshot to the follower, then each later entry, in order and only once it is durable.
   * Resolves when the follower has all that there is so far.
   */
  follow(follower: (entry: StoreEntry) => void): Promise<void>;
  /**
   * Adds an entry if `lastSequence` is still the last. By the time it resolves the follower has had that entry
   * (true), or the one that came first (false). Rejects with `StoreError`.
   */
  append(lastSequence: number, bytes: Buffer): Promise<boolean>;
  /** Lets the entry stand for all those up to its sequence number. Rejects with `StoreError`, and loses nothing. */
  snapshot(entry: StoreEntry): Promise<void>;
  close(): Promise<void>;
}
