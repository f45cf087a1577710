import { messageOf } from "../base/errors.ts";
import type { LogStore } from "../log/log-store.ts";
import { markFull } from "../metadata/full-directories.ts";
import type { ReplicationWorld } from "./world.ts";

/** A directory at its floor often gets room back at once, from its own journal. */
const FULL_AFTER_MS = 1000;
/** So that a disk that hovers at its floor is not given partitions to hand over again. */
const ROOMY_AFTER_MS = 30_000;

/** Tells the cluster which of this broker's directories refuse records, so that other brokers lead their partitions. */
export class SpaceReporter {
  readonly #world: ReplicationWorld;
  /** Since when a directory has been other than the metadata says. */
  readonly #differsSinceMs = new Map<LogStore, number>();
  #isStoring = false;

  constructor(world: ReplicationWorld) {
    this.#world = world;
  }

  review(nowMs: number): void {
    const { metadata, stores, nodeId } = this.#world;
    if (!metadata.isShared) return;
    const directories = metadata.image.brokers.get(nodeId)?.directories ?? [];
    for (const store of stores.online()) {
      const isMarked = directories.some(({ id, full }) => full && id === store.id);
      // With no appends, the last look may be seconds old.
      if (store.health.isFull && !isMarked) store.health.checkSpace();
      const isFull = !store.health.takesRecords;
      const sinceMs = this.#differsSinceMs.get(store) ?? nowMs;
      if (isFull === isMarked) this.#differsSinceMs.delete(store);
      else if (nowMs - sinceMs < (isFull ? FULL_AFTER_MS : ROOMY_AFTER_MS)) this.#differsSinceMs.set(store, sinceMs);
      else if (!this.#isStoring) void this.#store(store, isFull);
    }
  }

  async #store(store: LogStore, isFull: boolean): Promise<void> {
    const { host, metadata, config, nodeId } = this.#world;
    const self = { nodeId, brokerEpoch: this.#world.brokerEpoch() };
    this.#isStoring = true;
    try {
      const tally = await metadata.change((image) => markFull(image, config, self, store.id, isFull));
      const news = isFull
        ? "is full, so its replicas give way to those with room"
        : "has room, so its replicas may lead again";
      tally.report(host.logger, `${store.path} ${news}.`);
    } catch (error) {
      host.logger.debug(`The state of ${store.path} was not stored: ${messageOf(error)}`);
    }
    this.#differsSinceMs.delete(store);
    this.#isStoring = false;
  }
}
