import type { Steps } from "../base/steps.ts";
import type { Leases } from "./leases.ts";

/** Encoded records that take effect together. Each change's sequence number is one above the last, from 1 on. */
export interface StoreEntry {
  readonly sequence: number;
  readonly bytes: Buffer;
}

/** The store could not take a write. Its message is fit for a client. */
export class StoreError extends Error {
  override readonly name = "StoreError";
}

/** What a store that has been closed says. */
export const STOPPING = "The broker is stopping.";

/** The write failed, and yet the next start may find it. */
export class UncertainStoreError extends StoreError {}

export interface Follower {
  /** A snapshot stands for every entry up to its own, and replaces whatever came before. */
  apply(entry: StoreEntry, isSnapshot: boolean): void;
  /** A snapshot of all that has been applied. Nothing may be applied between its steps. */
  capture(): Steps<Buffer>;
}

/** Where the metadata log lives. Its owner calls `follow` first, and makes one `append` at a time. */
export interface MetadataStore {
  /** Where an operator would look for it. */
  readonly location: string;
  /** Whether other brokers can write to it. */
  readonly isShared: boolean;
  readonly leases: Leases;
  /** Resolves if it can never be written again. */
  readonly failure: Promise<Error>;
  /**
   * Passes the latest snapshot to the follower, then each later entry, in order and only once it is durable.
   * Resolves when the follower has all that there is so far.
   */
  follow(follower: Follower): Promise<void>;
  /** Resolves when the follower has all that there was at the call. Rejects with `StoreError` once closed. */
  catchUp(): Promise<void>;
  /**
   * Adds an entry if `lastSequence` is still the last. By the time it resolves the follower has had that entry
   * (true), or the one that came first (false). Rejects with `StoreError`.
   */
  append(lastSequence: number, bytes: Buffer): Promise<boolean>;
  close(): Promise<void>;
}
