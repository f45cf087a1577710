import { messageOf } from "../base/errors.ts";
import { LogCopy } from "../log/directory/log-copy.ts";
import type { LogStore } from "../log/log-store.ts";
import type { Log } from "../log/log.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import { placementRecords } from "../metadata/replica-directories.ts";
import { UncertainStoreError } from "../metadata/store.ts";
import { Errors } from "../protocol/errors.ts";
import type { Partition } from "./partition.ts";

/** What may be left for the hand-over doubles with each pass, up to this many chunks, so that a busy log is caught. */
const MOST_CHUNKS_AT_HANDOVER = 64;
const DRAIN_TIMEOUT_MS = 10_000;
const STORE_TIMEOUT_MS = 1000;

/** How a move ended. `in-doubt`: only the next start can tell which directory the metadata names. */
export type MoveOutcome = "moved" | "stayed" | "in-doubt";

/**
 * Moves one partition to another data directory. The metadata decides: until it names the target, the source is the
 * log; and it names the target only once that has every record durably, while appends are held back.
 */
export class Move {
  readonly partition: Partition;
  readonly copy: LogCopy;
  /** The log in the target, from when it has the partition's name until the metadata places it there. */
  arrival: Log | undefined;
  isCancelled = false;
  readonly #source: LogStore;
  #notes: { store: LogStore; path: string }[] = [];
  #endHandover: (() => void) | undefined;

  constructor(partition: Partition, source: LogStore, target: LogStore) {
    this.partition = partition;
    this.#source = source;
    this.copy = new LogCopy(partition.log, target);
  }

  /** Call only outside the hand-over, or when the topic is gone. */
  cancel(): void {
    this.isCancelled = true;
    if (this.arrival !== undefined) this.copy.target.delete([this.arrival]);
    this.arrival = undefined;
  }

  /** `throttle` resolves when that many bytes may be copied. It never rejects. Call `end` afterwards. */
  async run(
    metadata: ClusterMetadata,
    nodeId: number,
    throttle: (sizeBytes: number) => Promise<void>,
  ): Promise<MoveOutcome> {
    const { source, target } = this.copy;
    const { logger } = target.storage.host;
    const what = `${source.directory.name} from ${this.#source.path} to ${target.path}`;
    try {
      do await this.#catchUp(throttle);
      while (metadata.isShared && !(await isInReach(metadata)));
      await this.#handOver(metadata, nodeId);
      logger.info(`Moved ${what}.`);
      return "moved";
    } catch (error) {
      if (error instanceof UncertainStoreError) {
        logger.error(`The move of ${what} may have been recorded, so the partition is offline until a restart.`);
        this.#notes = [];
        return "in-doubt";
      }
      if (!this.isCancelled) logger.warn(`The move of ${what} is given up (${messageOf(error)}).`);
      this.cancel();
      return "stayed";
    }
  }

  get hasHeldAppends(): boolean {
    return this.#endHandover !== undefined;
  }

  /** Lets the appends that were held back go on, to whichever partition is the leader now. */
  end(): void {
    if (this.#endHandover !== undefined) this.partition.handover = undefined;
    this.#endHandover?.();
    for (const { store, path } of this.#notes) store.removals.dropNote(path);
  }

  async #catchUp(throttle: (sizeBytes: number) => Promise<void>): Promise<void> {
    const { copy } = this;
    const { source, target } = copy;
    for (let chunks = 2; ; chunks = Math.min(2 * chunks, MOST_CHUNKS_AT_HANDOVER)) {
      this.#check(0);
      await copy.pass(async (sizeBytes) => {
        await throttle(sizeBytes);
        this.#check(sizeBytes);
      });
      if (source.sizeBytes - copy.sizeBytes <= chunks * target.storage.tuning.moveChunkBytes) return;
    }
  }

  async #handOver(metadata: ClusterMetadata, nodeId: number): Promise<void> {
    const { partition, copy } = this;
    const { source, target } = copy;
    this.#check(0);
    // No sooner: a source that fails during the copying keeps its note, and yet has the only records.
    for (const store of [this.#source, target]) this.#notes.push({ store, path: await store.removals.note([source]) });
    this.#check(0);
    partition.handover = new Promise((resolve) => (this.#endHandover = resolve));
    // Other replicas may take their time, and then those who wait for them are told to try again.
    if (partition.followers !== undefined) await partition.committed(1);
    if ((await partition.durable(DRAIN_TIMEOUT_MS)) !== Errors.NONE) {
      throw new Error("its last records could not be committed");
    }
    do await copy.pass(async (sizeBytes) => this.#check(sizeBytes));
    while (!copy.isWhole);
    this.#check(0);
    this.arrival = copy.take();
    await target.persist(this.arrival);
    await metadata.change(() => {
      this.#check(0);
      return { records: placementRecords(source.id.topicId, nodeId, [[source.id.partition, target.id]]), result: true };
    });
  }

  /** Throws unless the move is still wanted, and the target can take that many bytes more. */
  #check(sizeBytes: number): void {
    const { source, target } = this.copy;
    if (this.isCancelled || source.retired) throw new Error("the partition is gone");
    target.health.spend(sizeBytes);
    const refusal = source.storage.health.trouble ?? target.health.admit(0, target.storage.host.clock.nowMs(), false);
    if (refusal !== undefined) throw new Error(refusal.errorMessage!);
  }
}

/** A hand-over holds appends until the store has answered, so it must not begin in an outage. */
async function isInReach(metadata: ClusterMetadata): Promise<boolean> {
  const refusal = await metadata.catchUp(STORE_TIMEOUT_MS);
  if (refusal !== undefined && refusal.error !== Errors.REQUEST_TIMED_OUT) throw new Error(refusal.errorMessage!);
  return refusal === undefined;
}
