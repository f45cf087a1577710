// An object store in memory, on any clock, with the faults that a real one has.
import type { Clock } from "../../src/base/clock.ts";
import {
  checkKey,
  type Listing,
  type ListRequest,
  MAX_PAGE_KEYS,
  type ObjectStore,
  ObjectStoreError,
  type UnfinishedUpload,
} from "../../src/base/object-store.ts";

/** One request. A put larger than a part is `begin`, a `part` for each, and `put`. */
export type ObjectCall = "begin" | "part" | "put" | "get" | "list" | "delete" | "uploads" | "abort";

export interface Fate {
  /** Until the request reaches the store, and again until its reply is back. `Infinity` hangs until an abort. */
  delayMs?: number;
  /** The call rejects as unavailable, `before` or `after` it takes effect. */
  fail?: "before" | "after";
  /** With `fail: "before"`: it takes effect all the same, this much later. */
  landsAfterMs?: number;
}

export interface LinkOptions {
  /** The caller's own. If its timers stop, as a killed process's do, no call returns; what was sent still lands. */
  clock?: Clock;
  fate?: (call: ObjectCall, key: string) => Fate | undefined;
}

export class MemoryObjects {
  /** Tests may read, change or damage these. */
  readonly objects = new Map<string, { bytes: Buffer; modifiedMs: number }>();
  readonly uploads = new Map<string, UnfinishedUpload>();
  readonly #clock: Clock;
  readonly #partBytes: number;
  readonly #pageKeys: number;
  #uploadCount = 0;

  constructor(clock: Clock, { partBytes = 64 * 1024, pageKeys = MAX_PAGE_KEYS } = {}) {
    this.#clock = clock;
    this.#partBytes = partBytes;
    this.#pageKeys = pageKeys;
  }

  connect({ clock = this.#clock, fate }: LinkOptions = {}): ObjectStore {
    const send = <T>(call: ObjectCall, key: string, signal: AbortSignal, effect: () => T) =>
      new Promise<T>((resolve, reject) => {
        signal.throwIfAborted();
        const { delayMs = 0, fail, landsAfterMs } = fate?.(call, key) ?? {};
        const abort = () => reject(signal.reason);
        signal.addEventListener("abort", abort, { once: true });
        if (delayMs === Infinity) return;
        const attempt = () => new Promise<T>((settle) => settle(effect()));
        later(this.#clock, delayMs, () => {
          if (landsAfterMs !== undefined) later(this.#clock, landsAfterMs, () => void attempt().catch(() => {}));
          const outcome = fail === "before" ? undefined : attempt();
          outcome?.catch(() => {});
          later(clock, delayMs, () => {
            signal.removeEventListener("abort", abort);
            if (fail === undefined) outcome!.then(resolve, reject);
            else reject(new ObjectStoreError("unavailable", `The store failed at ${call} ${key}`));
          });
        });
      });

    const store: ObjectStore = {
      put: async (key, sizeBytes, source, signal) => {
        checkKey(key);
        const bytes = Buffer.alloc(sizeBytes);
        const modifiedMs = this.#clock.nowMs();
        const keep = () => void this.objects.set(key, { bytes, modifiedMs });
        if (sizeBytes <= this.#partBytes) {
          if (sizeBytes > 0) await source(bytes, 0);
          return send("put", key, signal, keep);
        }
        const upload = { key, id: String(this.#uploadCount++), startedMs: modifiedMs };
        const checkOpen = () => {
          if (!this.uploads.has(upload.id)) throw new ObjectStoreError("unavailable", `The upload of ${key} is gone`);
        };
        await send("begin", key, signal, () => this.uploads.set(upload.id, upload));
        try {
          for (let at = 0; at < sizeBytes; at += this.#partBytes) {
            await source(bytes.subarray(at, at + this.#partBytes), at);
            await send("part", key, signal, checkOpen);
          }
          await send("put", key, signal, () => {
            checkOpen();
            this.uploads.delete(upload.id);
            keep();
          });
        } catch (error) {
          void store.abortUpload(upload, new AbortController().signal).catch(() => {});
          throw error;
        }
      },
      get: async (key, position, into, signal) => {
        checkKey(key);
        const object = await send("get", key, signal, () => this.objects.get(key));
        if (object === undefined) throw new ObjectStoreError("missing", `There is no object ${key}`);
        return object.bytes.subarray(position).copy(into);
      },
      list: (request, signal) => send("list", request.prefix, signal, () => this.#list(request)),
      delete: async (keys, signal) => {
        keys.forEach(checkKey);
        for (const key of keys) await send("delete", key, signal, () => this.objects.delete(key));
      },
      unfinishedUploads: (prefix, signal) =>
        send("uploads", prefix, signal, () => [...this.uploads.values()].filter(({ key }) => key.startsWith(prefix))),
      abortUpload: ({ key, id }, signal) => send("abort", key, signal, () => void this.uploads.delete(id)),
      close() {},
    };
    return store;
  }

  #list({ prefix, shallow, page = "", limit = MAX_PAGE_KEYS }: ListRequest): Listing {
    const order = (a: string, b: string) => Buffer.compare(Buffer.from(a), Buffer.from(b));
    const entries = [...this.objects.keys()]
      .filter((key) => key.startsWith(prefix))
      .map((key) => (shallow && key.slice(0, key.indexOf("/", prefix.length) + 1)) || key);
    const rest = [...new Set(entries)].filter((entry) => order(entry, page) > 0).sort(order);
    const shown = rest.slice(0, Math.min(limit, this.#pageKeys));
    return {
      objects: shown.flatMap((key) => {
        const object = this.objects.get(key);
        return object ? [{ key, sizeBytes: object.bytes.length, modifiedMs: object.modifiedMs }] : [];
      }),
      folders: shown.filter((entry) => entry.endsWith("/")),
      next: rest.length > shown.length ? shown.at(-1) : undefined,
    };
  }
}

function later(clock: Clock, delayMs: number, task: () => void): void {
  if (delayMs === 0) clock.defer(task);
  else clock.after(delayMs, task);
}
