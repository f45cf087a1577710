import type { Timer } from "../base/clock.ts";
import { GroupedTask } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import { mapInSteps, type Steps } from "../base/steps.ts";
import type { Uuid } from "../base/uuid.ts";
import { type MetadataImage, recordsOfTopic } from "../metadata/image.ts";
import type { Decision, MetadataRecord, PartitionId } from "../metadata/records.ts";
import { failDirectory, loseReplicas, resignReplicas } from "../metadata/replica-loss.ts";
import type { Partition } from "./partition.ts";
import type { Placer } from "./placer.ts";
import type { ReplicationWorld } from "./world.ts";

const RETRY_MS = 1000;
const GIVING_WAY = "Replicas that have lost records give way to sound ones.";

export interface MissingDirectories {
  /** Given up by the operator: their replicas start again whatever is lost with them. */
  readonly abandoned: readonly Uuid[];
  /** Those that a blank disk has replaced: a replica starts again once another broker leads its partition. */
  readonly replaced: readonly Uuid[];
}

/** Tells the metadata what only this broker can know: where its replicas are to be, and which have lost records. */
export class Mender {
  /** Topics of which this broker has been given replicas that have no directory yet. */
  readonly unplaced = new Set<Uuid>();
  readonly #world: ReplicationWorld;
  readonly #placer: Placer;
  readonly #renew: (partition: Partition) => void;
  readonly #damaged = new Set<Partition>();
  readonly #failedDirectories = new Set<Uuid>();
  readonly #runs = new GroupedTask(() => this.#mend());
  #replaced: readonly Uuid[] = [];
  #retry: Timer | undefined;
  #closed = false;

  /** `renew` sets a partition's log aside, and gives it an empty one. */
  constructor(world: ReplicationWorld, placer: Placer, renew: (partition: Partition) => void) {
    this.#world = world;
    this.#placer = placer;
    this.#renew = renew;
  }

  /** Must resolve before the broker serves, or a replica that has lost records could be elected. */
  async start({ abandoned, replaced }: MissingDirectories): Promise<void> {
    this.#replaced = replaced;
    await this.#startAgain(abandoned, () => true);
    await this.#runs.run();
  }

  damaged(partition: Partition): void {
    partition.isDamaged = true;
    this.#damaged.add(partition);
  }

  directoryFailed(directoryId: Uuid): void {
    this.#failedDirectories.add(directoryId);
  }

  /** Call after each of the above, and after each change of metadata. */
  wake(): void {
    const workCount = this.unplaced.size + this.#damaged.size + this.#failedDirectories.size + this.#replaced.length;
    if (workCount === 0 || this.#closed) return;
    this.#runs.run().catch((error: unknown) => {
      if (this.#closed) return;
      const { clock, logger } = this.#world.host;
      logger.debug(`The state of this broker's replicas was not stored: ${messageOf(error)}`);
      this.#retry?.cancel();
      this.#retry = clock.after(RETRY_MS, () => this.wake());
    });
  }

  close(): void {
    this.#closed = true;
    this.#retry?.cancel();
  }

  async #mend(): Promise<void> {
    const { host, metadata, config, nodeId } = this.#world;
    for (const directoryId of this.#failedDirectories) {
      const tally = await metadata.change((image) => failDirectory(image, config, nodeId, directoryId));
      if (metadata.isShared) tally.report(host.logger, "A data directory is offline.");
      this.#failedDirectories.delete(directoryId);
    }
    if (this.#damaged.size > 0) await this.#copyDamagedAnew();
    if (this.#replaced.length > 0) {
      await this.#startAgain(this.#replaced, (leader) => leader >= 0 && leader !== nodeId);
      const counts = metadata.image.directories.counts(nodeId);
      this.#replaced = this.#replaced.filter((id) => counts.has(id));
    }
    if (this.unplaced.size === 0) return;
    await metadata.change((image) => this.#decidePlacement(image));
  }

  *#decidePlacement({ topicsById }: MetadataImage): Steps<Decision<undefined>> {
    const topics = [...this.unplaced].map((id) => topicsById.get(id)).filter((topic) => topic !== undefined);
    const records = (yield* mapInSteps(topics, recordsOfTopic)).flat();
    return { records: yield* this.#placer.place(records), result: undefined };
  }

  /** A damaged replica gives way to any other that has all the committed records. The last one keeps what it has. */
  async #copyDamagedAnew(): Promise<void> {
    const { host, metadata, config, nodeId } = this.#world;
    const where = (image: MetadataImage, test: (state: Partition["state"]) => boolean): Partition[] =>
      [...this.#damaged].filter(({ log }) => {
        const state = image.topicsById.get(log.id.topicId)?.partitions[log.id.partition];
        return !log.retired && state !== undefined && test(state);
      });
    const idsOf = (partitions: readonly Partition[]): PartitionId[] => partitions.map(({ log }) => log.id);

    const resignation = await metadata.change((image) =>
      resignReplicas(image, config, nodeId, idsOf(where(image, ({ leader }) => leader === nodeId))),
    );
    resignation.tally.reportIfAny(host.logger, GIVING_WAY);
    const { renewable, tally } = await metadata.change((image) => {
      const led = where(image, ({ leader }) => leader >= 0 && leader !== nodeId);
      const outranked = where(image, ({ leader, isr, elr }) => {
        const eligible = [...isr, ...elr];
        return leader < 0 && eligible.includes(nodeId) && eligible.length > 1;
      });
      const { records, result: tally } = loseReplicas(image, config, nodeId, idsOf([...led, ...outranked]));
      return { records, result: { renewable: led, tally } };
    });
    tally.reportIfAny(host.logger, GIVING_WAY);
    for (const partition of renewable) if (!partition.log.retired && !this.#closed) this.#renew(partition);
    for (const partition of this.#damaged) if (partition.log.retired) this.#damaged.delete(partition);
  }

  /** Gives new directories to the replicas that were in those, in the change that says that their records are gone. */
  async #startAgain(directoryIds: readonly Uuid[], mayStart: (leader: number) => boolean): Promise<void> {
    if (directoryIds.length === 0) return;
    const { metadata, config, nodeId } = this.#world;
    await metadata.change((image) => {
      const lost: PartitionId[] = [];
      const placements: MetadataRecord[] = [];
      const deal = this.#placer.dealer();
      for (const topic of image.topicsById.values()) {
        const indexes = image.directories.of(topic.id, nodeId).flatMap((id, index) => {
          const isGone = id !== undefined && directoryIds.includes(id);
          return isGone && mayStart(topic.partitions[index]!.leader) ? index : [];
        });
        for (const partition of indexes) lost.push({ topicId: topic.id, partition });
        placements.push(...deal(topic.id, topic.name, indexes));
      }
      return { records: [...loseReplicas(image, config, nodeId, lost).records, ...placements], result: undefined };
    });
  }
}
