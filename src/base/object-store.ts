export interface StoredObject {
  readonly key: string;
  readonly sizeBytes: number;
  /** By the store's clock. For an object that came in parts, S3 gives the time when its upload began. */
  readonly modifiedMs: number;
}

export interface ListRequest {
  readonly prefix: string;
  /** Gives only the keys with no slash after the prefix, and the others' next level as `folders`. */
  readonly shallow?: boolean;
  /** The `next` of the page before. */
  readonly page?: string;
  /** At most `MAX_PAGE_KEYS`, which is the default. */
  readonly limit?: number;
}

/** In the order of the keys' UTF-8 bytes. Only an absent `next` marks the end: a page may be short, or empty. */
export interface Listing {
  readonly objects: StoredObject[];
  /** Each begins with the prefix and ends in a slash. */
  readonly folders: string[];
  readonly next: string | undefined;
}

/** A `put` that is under way, or that ended without a word. It takes up room, and no listing of objects shows it. */
export interface UnfinishedUpload {
  readonly key: string;
  readonly id: string;
  /** Some stores do not tell. */
  readonly startedMs: number | undefined;
}

/** Fills `into` with the object's bytes from `position`. It is called in order, one call at a time. */
export type ObjectSource = (into: Buffer, position: number) => Promise<void>;

export type ObjectFault =
  /** No object has that key. */
  | "missing"
  /** Asking again will not help until someone mends the bucket, the credentials or a permission. */
  | "refused"
  /** Unreachable, slow, throttling or failing, through all retries. */
  | "unavailable";

/** The message names no secret. */
export class ObjectStoreError extends Error {
  override readonly name = "ObjectStoreError";
  readonly fault: ObjectFault;

  constructor(fault: ObjectFault, message: string, options?: ErrorOptions) {
    super(message, options);
    this.fault = fault;
  }
}

/**
 * A bucket, below a prefix that callers do not see. Every call retries by itself, ends in bounded time, and rejects
 * with `ObjectStoreError` or its signal's reason. A put or delete that was rejected may still take effect, even later.
 * Reads and listings show every write that has resolved. Keys must pass `checkKey`, and none may be another's folder.
 */
export interface ObjectStore {
  /** Durable once it resolves, and seen whole or not at all. If the source throws, so does this, and nothing is put. */
  put(key: string, sizeBytes: number, source: ObjectSource, signal: AbortSignal): Promise<void>;
  /** Returns the bytes read, which fill `into` unless the object ends first. Once settled, it leaves `into` alone. */
  get(key: string, position: number, into: Uint8Array, signal: AbortSignal): Promise<number>;
  list(request: ListRequest, signal: AbortSignal): Promise<Listing>;
  /** Any number of keys, in no set order. A missing one is no error. */
  delete(keys: readonly string[], signal: AbortSignal): Promise<void>;
  unfinishedUploads(prefix: string, signal: AbortSignal): Promise<UnfinishedUpload[]>;
  /** If its `put` is still under way, that fails. One that is gone is no error. */
  abortUpload(upload: UnfinishedUpload, signal: AbortSignal): Promise<void>;
  /** Drops the connections. Calls under way should be aborted first. */
  close(): void;
}

export const MAX_PAGE_KEYS = 1000;
const MAX_KEY_BYTES = 1024;
const MAX_NAME_BYTES = 255;

/** What S3, a URL, XML and a file system can all carry. A name that begins with a tilde is the store's own. */
export function checkKey(key: string): void {
  const isName = (name: string): boolean => !/^(\.{0,2}$|~)/.test(name) && Buffer.byteLength(name) <= MAX_NAME_BYTES;
  if (Buffer.byteLength(key) > MAX_KEY_BYTES || /[\p{Cc}\p{Cs}\\]/u.test(key) || !key.split("/").every(isName)) {
    throw new ObjectStoreError("refused", `${JSON.stringify(key)} cannot be an object's key`);
  }
}

export function sourceOf(bytes: Uint8Array): ObjectSource {
  return async (into, position) => into.set(bytes.subarray(position, position + into.length));
}

/** Every page of a listing. */
export async function* pagesOf(store: ObjectStore, request: ListRequest, signal: AbortSignal): AsyncGenerator<Listing> {
  let page = request.page;
  do {
    const listing = await store.list({ ...request, page }, signal);
    yield listing;
    page = listing.next;
  } while (page !== undefined);
}
