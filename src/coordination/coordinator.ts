import { mapPaced, type Timer, yieldTurn } from "../base/clock.ts";
import type { Host } from "../base/host.ts";
import { randomUuid } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import type { TopicImage } from "../metadata/image.ts";
import { decideCreation } from "../metadata/topic-creation.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import type { Replicas } from "../replication/replicas.ts";
import type { CoordinatorKind, Decision, Machine } from "./machine.ts";
import { Shard, type ShardKeeper } from "./shard.ts";

const RELOAD_AFTER_MS = 5000;

export interface CoordinatorWorld {
  readonly host: Host;
  readonly config: LiveConfig;
  readonly metadata: ClusterMetadata;
  readonly replicas: Replicas;
}

/** Kafka's choice of partition for a group or a transactional id: Java's string hash. */
export function partitionFor(key: string, partitionCount: number): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) hash = (Math.imul(hash, 31) + key.charCodeAt(i)) | 0;
  return hash === -(2 ** 31) ? 0 : Math.abs(hash) % partitionCount;
}

/** Keeps a machine loaded for each partition of an internal topic that this broker leads, and routes keys to them. */
export class Coordinator<Record, M extends Machine<Record>> {
  readonly #world: CoordinatorWorld;
  readonly #kind: CoordinatorKind<Record, M>;
  readonly #shards = new Map<number, Shard<Record, M>>();
  /** Shards load one after another. Those that are asked for do not queue, and take turns with that one. */
  #loads = Promise.resolve();
  #lastTurn = Promise.resolve();
  readonly #keeper: ShardKeeper = {
    turnToLoad: () => (this.#lastTurn = this.#lastTurn.then(() => yieldTurn(this.#world.host.clock))),
    onBroken: () => this.#reloadSoon(),
  };
  #reload: Timer | undefined;
  #closed = false;

  /** Call once the replicas have started, so that they see each change of metadata first. */
  constructor(world: CoordinatorWorld, kind: CoordinatorKind<Record, M>) {
    this.#world = world;
    this.#kind = kind;
    world.metadata.subscribe(({ topicIds }) => {
      if (this.topic === undefined || topicIds.has(this.topic.id)) this.#followLeadership();
    });
    world.replicas.subscribe(() => this.#followLeadership());
    this.#followLeadership();
  }

  get topic(): TopicImage | undefined {
    return this.#world.metadata.image.topicsByName.get(this.#kind.topic);
  }

  /** The internal topic, which is created at first need with as many replicas as it should and can have. */
  async ensureTopic(): Promise<TopicImage | Refusal> {
    if (this.topic !== undefined) return this.topic;
    const { host, config, metadata } = this.#world;
    const { partitions, replicationFactor, configs } = this.#kind.topicShape();
    const created = await metadata.tryChange((image) => {
      const topic = {
        name: this.#kind.topic,
        numPartitions: partitions,
        replicationFactor: Math.min(replicationFactor, image.brokers.size),
        assignments: [],
        configs: Array.from(configs, ([name, value]) => ({ name, value })),
      };
      return decideCreation(image, [topic], config, () => randomUuid(host));
    });
    const failure = created instanceof Refusal ? created : (created[0]!.outcome as Refusal);
    return this.topic ?? new Refusal(Errors.COORDINATOR_NOT_AVAILABLE, failure.errorMessage);
  }

  /** The shard that has the key, if this broker has it. */
  shardFor(key: string): Shard<Record, M> | undefined {
    const { topic } = this;
    return topic && this.#shards.get(partitionFor(key, topic.partitions.length));
  }

  /** Decides, writes and applies. Resolves once that is committed; a refusal leaves the outcome unknown. */
  run<T>(key: string, operation: (machine: M) => Decision<Record, T>): Promise<T | Refusal> {
    return runOn(this.shardFor(key), operation);
  }

  /** Likewise on every partition that this broker has. */
  runOnAll<T>(operation: (machine: M) => Decision<Record, T>): Promise<(T | Refusal)[]> {
    return mapPaced(this.#world.host.clock, [...this.#shards.values()], (shard) => runOn(shard, operation));
  }

  /** Those that have loaded, or the one for a key. For monitoring only: they may hold what is not yet committed. */
  machines(key: string | null = null): M[] {
    return (key === null ? [...this.#shards.values()] : [this.shardFor(key)]).flatMap((shard) => shard?.machine ?? []);
  }

  close(): void {
    this.#closed = true;
    this.#reload?.cancel();
    for (const shard of this.#shards.values()) shard.close();
  }

  #followLeadership(): void {
    if (this.#closed) return;
    const { host, replicas } = this.#world;
    const hosted = replicas.topic(this.#kind.topic);
    for (const [index, shard] of this.#shards) {
      if (!shard.isClosed && replicas.leader(hosted, index, shard.coordinatorEpoch) === shard.partition) continue;
      shard.close();
      this.#shards.delete(index);
    }
    for (const index of hosted?.image.partitions.keys() ?? []) {
      const partition = replicas.leader(hosted, index);
      if (typeof partition === "number" || this.#shards.has(index)) continue;
      const shard = new Shard(host, this.#kind, partition, this.#keeper);
      this.#shards.set(index, shard);
      this.#loads = this.#loads.then(() => shard.load());
    }
  }

  #reloadSoon(): void {
    this.#reload ??= this.#world.host.clock.after(RELOAD_AFTER_MS, () => {
      this.#reload = undefined;
      this.#followLeadership();
    });
  }
}

function runOn<Record, M extends Machine<Record>, T>(
  shard: Shard<Record, M> | undefined,
  operation: (machine: M) => Decision<Record, T>,
): Promise<T | Refusal> {
  return new Promise((resolve) => {
    if (shard === undefined) resolve(new Refusal(Errors.NOT_COORDINATOR));
    else shard.run(operation, (error, result) => resolve(error === Errors.NONE ? (result as T) : new Refusal(error)));
  });
}
