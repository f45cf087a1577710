import { StartError } from "../base/errors.ts";
import { parseStoreUrl } from "../base/object-store-url.ts";
import type { TimedOffset } from "../log/log-reader.ts";
import type { Log } from "../log/log.ts";
import type { PartitionId } from "../metadata/records.ts";
import type { RemoteLog } from "../metadata/tiers/remote-log.ts";
import type { ErrorCode } from "../protocol/errors.ts";
import type { Partition } from "../replication/partition.ts";
import type { Replicas } from "../replication/replicas.ts";
import type { RemoteRange, RemoteRead, Tier } from "../replication/tier.ts";
import { Bucket, type TierCounts, type TierWorld } from "./bucket.ts";
import { backlogOf } from "./policy.ts";
import { RemoteReader } from "./reader.ts";
import { Rounds } from "./rounds.ts";
import { TimeSearch } from "./time-search.ts";

/** Tiered storage, as the rest of the broker finds it. It does nothing until a topic turns it on. */
export class Tiering implements Tier {
  readonly #bucket: Bucket;
  #reader: RemoteReader | undefined;
  #rounds: Rounds | undefined;

  /** It makes no call to the store, whose absence delays no start. Throws `StartError`. */
  static async open(world: TierWorld): Promise<Tiering> {
    const url = world.config.broker["remote.log.storage.url"];
    const { tiers, topicsById } = world.metadata.image;
    const [topicId] = tiers.topicIds();
    if (!url && topicId !== undefined) {
      const message = `Topic ${topicsById.get(topicId)!.name} has remote.storage.enable, so remote.log.storage.url must be set.`;
      throw new StartError("INVALID_CONFIG", message);
    }
    return new Tiering(new Bucket(world, url ? await world.host.openObjectStore(parseStoreUrl(url)) : undefined));
  }

  private constructor(bucket: Bucket) {
    this.#bucket = bucket;
  }

  get counts(): Readonly<TierCounts> {
    return this.#bucket.counts;
  }

  get cachedBytes(): number {
    return this.#reader?.blocks.sizeBytes ?? 0;
  }

  /** The replicas must have started, so that they hear of each change first. */
  start(replicas: Replicas): void {
    this.#rounds = new Rounds(this.#bucket, replicas);
  }

  close(): void {
    this.#rounds?.close();
    this.#bucket.close();
  }

  /** What a leader has yet to upload. Undefined for a follower, and without tiering. */
  backlogOf(partition: Partition): { segmentCount: number; sizeBytes: number } | undefined {
    const { remote } = partition;
    return remote !== undefined && partition.isLeader ? backlogOf(partition, remote) : undefined;
  }

  /** Durably deletes a tiered partition's records before the offset, from both tiers. This broker must lead it. */
  deleteBefore(partition: Partition, offset: number): Promise<ErrorCode> {
    return this.#rounds!.deleteBefore(partition, offset);
  }

  logOf(id: PartitionId): RemoteLog | undefined {
    return this.#bucket.world.metadata.image.tiers.logOf(id);
  }

  read(log: Log, range: RemoteRange): RemoteRead {
    return this.#openReader().read(log, range);
  }

  findTime(log: Log, timeMs: number, from: number, to: number, deadlineMs: number): Promise<TimedOffset | undefined> {
    return new TimeSearch(this.#openReader(), log, deadlineMs).find(timeMs, from, to);
  }

  maxTimestamp(log: Log, deadlineMs: number): Promise<number> {
    return new TimeSearch(this.#openReader(), log, deadlineMs).maxTimestamp();
  }

  #openReader(): RemoteReader {
    return (this.#reader ??= new RemoteReader(this.#bucket));
  }
}
