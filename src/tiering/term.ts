import { holds, type Lead, recordUpload, type Upload } from "../metadata/tiers/decisions.ts";
import type { RemoteLog } from "../metadata/tiers/remote-log.ts";
import type { Partition } from "../replication/partition.ts";
import { isAtRest } from "../upkeep/plan.ts";
import type { Bucket } from "./bucket.ts";
import { partitionFolder } from "./layout.ts";

/** This broker's time as the leader of a tiered partition. */
export class Term {
  readonly bucket: Bucket;
  readonly partition: Partition;
  readonly lead: Lead;
  readonly folder: string;
  readonly #end = new AbortController();

  /** The partition must have tiering on. */
  constructor(bucket: Bucket, partition: Partition) {
    const { nodeId, metadata } = bucket.world;
    const { topicId, partition: index } = partition.log.id;
    const generation = metadata.image.tiers.generationOf(topicId)!;
    this.bucket = bucket;
    this.partition = partition;
    this.lead = { topicId, partition: index, generation, nodeId, leaderEpoch: partition.state.leaderEpoch };
    this.folder = partitionFolder(bucket.clusterId, this.lead);
  }

  get signal(): AbortSignal {
    return this.#end.signal;
  }

  get isOver(): boolean {
    const { partition, lead, bucket, signal } = this;
    return (
      signal.aborted || !partition.isLeader || !isAtRest(partition.log) || !holds(bucket.world.metadata.image, lead)
    );
  }

  /** Throws once the term is over. */
  get remote(): RemoteLog {
    if (this.isOver) throw new Error("this broker no longer leads it");
    return this.partition.remote!;
  }

  /** Resolves to whether the upload is now part of the partition. It waits for as long as the metadata store is away. */
  record(storeId: string, upload: Upload): Promise<boolean> {
    return this.bucket.world.metadata.change((image) => recordUpload(image, this.lead, storeId, upload));
  }

  end(): void {
    this.#end.abort();
  }
}
