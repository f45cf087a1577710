/** The keys from `from` up to but not including `to`, in the order of their bytes. */
export interface KeyRange {
  readonly from: string;
  readonly to: string;
}

export interface KeyValue {
  readonly key: string;
  readonly value: Buffer;
  /** The revision that made the key. Writing over it leaves this as it is. */
  readonly createRevision: number;
}

/** In decimal, as it has 64 bits. */
export type LeaseId = string;

export interface Transaction {
  /** Each key must have exactly that value or, where it is undefined, be absent. If not, nothing is written. */
  readonly when?: readonly { readonly key: string; readonly value: Buffer | undefined }[];
  /** No key may be put twice, or be both put and deleted. A key with a lease goes when the lease does. */
  readonly puts?: readonly { readonly key: string; readonly value: Buffer; readonly lease?: LeaseId }[];
  readonly deletes?: readonly KeyRange[];
}

/** The call failed, and may yet take effect. The message names no secret. */
export class KeyValueError extends Error {
  override readonly name = "KeyValueError";
}

/** Waiting will not help: a certificate, a password or a permission is wrong. */
export class AccessError extends KeyValueError {}

/**
 * What a cluster needs of etcd. Every call is linearizable, ends in bounded time and rejects with `KeyValueError`.
 * A call may be sent more than once, and a copy may land after the call has ended, so writes need conditions.
 */
export interface KeyValueStore {
  /** Each range in key order, all as of one revision. */
  read(ranges: readonly (KeyRange & { readonly limit?: number })[]): Promise<{ revision: number; found: KeyValue[][] }>;
  /** All or nothing. `succeeded` may be false because another copy of this call came first. */
  write(transaction: Transaction): Promise<{ revision: number; succeeded: boolean }>;
  /** Until `close`, calls the listener after changes in the range, and whenever some may have gone unseen. */
  watch(range: KeyRange, listener: () => void): void;
  /** The lease lasts at least that long from each renewal. */
  grant(durationMs: number): Promise<LeaseId>;
  /** False if the lease has ended. */
  renew(lease: LeaseId): Promise<boolean>;
  /** A lease that has ended is no error. */
  revoke(lease: LeaseId): Promise<void>;
  /** Drops what was overwritten or deleted before the revision, under any key. To repeat that is no error. */
  compact(revision: number): Promise<void>;
  /** Ends the watches, and fails the calls under way and all later ones. Leases run out by themselves. */
  close(): void;
}

export interface EtcdAccess {
  /** URLs, all `http:` or all `https:`. */
  readonly endpoints: readonly string[];
  /** Paths of PEM files. */
  readonly caFile: string | null;
  readonly certificateFile: string | null;
  readonly keyFile: string | null;
  readonly user: { readonly name: string; readonly password: string } | undefined;
}

export function only(key: string): KeyRange {
  return { from: key, to: `${key}\0` };
}

/** The keys that begin with the folder's name and a slash. */
export function within(folder: string): KeyRange {
  return { from: `${folder}/`, to: `${folder}0` };
}
