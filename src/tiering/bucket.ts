import { setMaxListeners } from "node:events";
import type { Timer } from "../base/clock.ts";
import type { Host } from "../base/host.ts";
import { type ObjectStore, ObjectStoreError, sourceOf } from "../base/object-store.ts";
import { randomUuid, type Uuid } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { Tuning } from "../log/tuning.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import { chooseStore } from "../metadata/tiers/decisions.ts";
import { markerKey } from "./layout.ts";

const QUIET_MS = 60_000;
const MARKER_TEXT = Buffer.from("A Tailrace cluster knows its store by this object. Keep it with the others.\n");

export interface TierWorld {
  readonly host: Host;
  readonly nodeId: number;
  readonly config: LiveConfig;
  readonly metadata: ClusterMetadata;
  readonly tuning: Tuning;
}

/** Since the broker started. */
export class TierCounts {
  uploadedBytes = 0;
  downloadedBytes = 0;
  uploadErrors = 0;
  downloadErrors = 0;
  deleteErrors = 0;
}

/** The object store, as all the parts of tiering share it. */
export class Bucket {
  readonly world: TierWorld;
  readonly counts = new TierCounts();
  readonly #store: ObjectStore | undefined;
  readonly #stop = new AbortController();
  readonly #quietUntilMs = new Map<string, number>();
  readonly #pauses = new Set<Timer>();
  #provenId: Uuid | undefined;
  #proving: Promise<Uuid> | undefined;

  constructor(world: TierWorld, store: ObjectStore | undefined) {
    this.world = world;
    this.#store = store;
    setMaxListeners(0, this.signal);
  }

  get isConfigured(): boolean {
    return this.#store !== undefined;
  }

  get store(): ObjectStore {
    if (this.#store === undefined) throw new ObjectStoreError("refused", "this broker has no remote.log.storage.url");
    return this.#store;
  }

  /** Aborts when the broker stops. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  get clusterId(): string {
    return this.world.metadata.image.clusterId;
  }

  /**
   * Resolves to the store's id once it is known to be the one that the other brokers use, and that has the recorded
   * segments. Nothing is written or deleted before that. The proof is an object, so a copy of the bucket passes.
   */
  async prove(): Promise<Uuid> {
    const { storeId } = this.world.metadata.image.tiers;
    if (storeId !== undefined && storeId === this.#provenId) return storeId;
    return (this.#provenId = await (this.#proving ??= this.#prove().finally(() => (this.#proving = undefined))));
  }

  async delete(keys: readonly string[], signal: AbortSignal): Promise<void> {
    if (keys.length === 0) return;
    await this.store.delete(keys, signal);
  }

  /** A store's trouble is the same for all partitions, so each kind gets one line a minute. */
  failed(kind: "uploadErrors" | "downloadErrors" | "deleteErrors", message: string): void {
    const { clock, logger } = this.world.host;
    if (this.signal.aborted) return;
    this.counts[kind]++;
    if (clock.elapsedMs() < (this.#quietUntilMs.get(kind) ?? -Infinity)) return;
    this.#quietUntilMs.set(kind, clock.elapsedMs() + QUIET_MS);
    logger.warn(message);
  }

  /** Resolves after the delay, or never if the broker stops first. */
  pause(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.signal.aborted) return;
      const timer = this.world.host.clock.after(delayMs, () => {
        this.#pauses.delete(timer);
        resolve();
      });
      this.#pauses.add(timer);
    });
  }

  /** It can be called more than once. */
  close(): void {
    if (this.signal.aborted) return;
    for (const timer of this.#pauses) timer.cancel();
    this.#stop.abort();
    this.#store?.close();
  }

  async #prove(): Promise<Uuid> {
    const { host, metadata } = this.world;
    const { store, signal, clusterId } = this;
    for (;;) {
      const { storeId } = metadata.image.tiers;
      if (storeId !== undefined) {
        const key = markerKey(clusterId, storeId);
        if (await has(store, key, signal)) return storeId;
        if (metadata.image.tiers.segmentCount > 0) throw new ObjectStoreError("refused", wrongStore(key));
      }
      const newId = randomUuid(host);
      await store.put(markerKey(clusterId, newId), MARKER_TEXT.length, sourceOf(MARKER_TEXT), signal);
      if (await metadata.change((image) => chooseStore(image, storeId, newId))) return newId;
      await store.delete([markerKey(clusterId, newId)], signal);
    }
  }
}

export function wrongStore(key: string): string {
  return (
    `the store is not this cluster's, as it has no object ${key}. ` +
    "Give remote.log.storage.url its old value, or copy all the objects to the new place"
  );
}

export async function has(store: ObjectStore, key: string, signal: AbortSignal): Promise<boolean> {
  try {
    await store.get(key, 0, new Uint8Array(1), signal);
    return true;
  } catch (error) {
    if (error instanceof ObjectStoreError && error.fault === "missing") return false;
    throw error;
  }
}
