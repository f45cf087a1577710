// A replication throttle is four settings (KIP-73): two rates on each broker, and two lists of replicas on each topic.
import type { Cluster } from "../cluster.ts";
import { integerOption } from "../settings.ts";
import type { CallOptions } from "./asking.ts";
import { describeCluster } from "./brokers.ts";
import { alterConfigs, type ConfigResource, describeConfigs } from "./configs.ts";
import { byTopic, type TopicPartition } from "./partitions.ts";
import { describeTopics } from "./topics.ts";

const RATES = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];
const SENDERS = "leader.replication.throttled.replicas";
const RECEIVERS = "follower.replication.throttled.replicas";

/** A longer list would not fit in a setting. Every replica is then named, which still slows only those out of sync. */
const MAX_LIST_LENGTH = 30_000;

async function liveBrokers(cluster: Cluster, options: CallOptions): Promise<ConfigResource[]> {
  const { brokers } = await describeCluster(cluster, options);
  return brokers.filter(({ isFenced }) => !isFenced).map(({ nodeId }) => ({ type: "broker", nodeId }));
}

/** Replicas that are throttled already stay so. */
export async function setThrottles(
  cluster: Cluster,
  targets: readonly (TopicPartition & { readonly replicas: readonly number[] })[],
  bytesPerSecond: number,
  { signal }: CallOptions,
): Promise<void> {
  const rate = integerOption("throttleBytesPerSecond", bytesPerSecond, 0, 1, Number.MAX_SAFE_INTEGER);
  if (targets.length === 0) return;
  const moved = byTopic(targets, (target) => target);
  const resources = moved.map(({ name }) => ({ type: "topic" as const, name }));
  const [brokers, topics, settings] = await Promise.all([
    liveBrokers(cluster, { signal }),
    describeTopics(
      cluster,
      moved.map(({ name }) => name),
      { signal },
    ),
    describeConfigs(cluster, resources, { names: [SENDERS, RECEIVERS], signal }),
  ]);
  const lists = moved.map(({ partitions }, at) => {
    const listOf = (
      setting: string,
      choose: (now: readonly number[], next: readonly number[]) => readonly number[],
    ): string => {
      const earlier = settings[at]!.find(({ name }) => name === setting)?.value?.split(",") ?? [];
      const added = partitions.flatMap(({ partition, replicas }) =>
        choose(topics[at]!.partitions[partition]?.replicas ?? [], replicas).map((id) => `${partition}:${id}`),
      );
      const list = [...new Set([...earlier, ...added])].filter((item) => item !== "").join(",");
      return earlier.includes("*") || list.length > MAX_LIST_LENGTH ? "*" : list;
    };
    const senders = listOf(SENDERS, (now) => now);
    const receivers = listOf(RECEIVERS, (now, next) => next.filter((id) => !now.includes(id)));
    return { ...resources[at]!, set: { [SENDERS]: senders, [RECEIVERS]: receivers } };
  });
  const rates = brokers.map((broker) => ({ ...broker, set: Object.fromEntries(RATES.map((name) => [name, rate])) }));
  await alterConfigs(cluster, [...rates, ...lists], { signal });
}

export async function clearThrottles(
  cluster: Cluster,
  only: readonly string[] | undefined,
  { signal }: CallOptions,
): Promise<void> {
  const [brokers, all] = await Promise.all([
    liveBrokers(cluster, { signal }),
    describeTopics(cluster, undefined, { signal }),
  ]);
  const chosen = only && new Set(only);
  const topics = all
    .filter(({ name }) => chosen?.has(name) ?? true)
    .map(({ name }) => ({ type: "topic" as const, name }));
  const settings = await describeConfigs(cluster, topics, { names: [SENDERS, RECEIVERS], signal });
  const lists = topics
    .filter((_, at) => settings[at]!.some(({ source }) => source === "topic"))
    .map((topic) => ({ ...topic, unset: [SENDERS, RECEIVERS] }));
  await alterConfigs(cluster, [...brokers.map((broker) => ({ ...broker, unset: RATES })), ...lists], { signal });
}
