import { Errors, Refusal } from "../protocol/errors.ts";
import type { MetadataImage } from "./image.ts";
import { grown, type GrowthRules } from "./internal-growth.ts";
import { PartitionChanges } from "./partition-changes.ts";
import type { BrokerImage, Decision, PartitionImage } from "./records.ts";
import { isUp } from "./standing.ts";
import type { Tally } from "./tally.ts";
import { type Assignment, keepersOf } from "./transition.ts";

/** Forgets a broker. One that is down may still have replicas, which its partitions then do without. */
export function decideRemoval(
  image: MetadataImage,
  rules: GrowthRules,
  nodeId: number,
): Decision<{ replicaCount: number; tally: Tally } | Refusal> {
  const broker = image.brokers.get(nodeId);
  if (broker === undefined) {
    return refused(new Refusal(Errors.BROKER_ID_NOT_REGISTERED, `Broker ${nodeId} is not registered.`));
  }
  if (image.brokers.size === 1) {
    return refused(new Refusal(Errors.INVALID_REQUEST, `Broker ${nodeId} is the cluster's only broker.`));
  }
  const changes = new PartitionChanges(image, rules);
  let replicaCount = 0;
  for (const topic of image.topicsById.values()) {
    for (const [partition, state] of topic.partitions.entries()) {
      if (!state.replicas.includes(nodeId)) continue;
      const obstacle = obstacleIn(state, broker, `${topic.name}-${partition}`);
      if (obstacle !== undefined) return refused(obstacle);
      const assignment = grown(rules, topic.name, partition, without(state, nodeId), changes.brokers);
      changes.change(topic, partition, { assignment });
      replicaCount++;
    }
  }
  const { records, result: tally } = changes.decision();
  return { records: [...records, { type: "broker-removed", nodeId }], result: { replicaCount, tally } };
}

function refused(refusal: Refusal): Decision<Refusal> {
  return { records: [], result: refusal };
}

function obstacleIn(state: PartitionImage, broker: BrokerImage, name: string): Refusal | undefined {
  const { nodeId } = broker;
  if (isUp(broker)) {
    return new Refusal(
      Errors.INVALID_REQUEST,
      `Broker ${nodeId} is running and has replicas, such as one of ${name}. Move them to other brokers first.`,
    );
  }
  const keepers = keepersOf(state);
  if (state.replicas.length === 1 || (keepers.length === 1 && keepers[0] === nodeId)) {
    return new Refusal(
      Errors.INVALID_REQUEST,
      `Only broker ${nodeId} has all the records of ${name}. Bring it back and move the partition, ` +
        "or give the records up first: elect an unclean leader, or delete the topic.",
    );
  }
  if (state.removing.length === 0 || state.removing.includes(nodeId)) return undefined;
  return new Refusal(
    Errors.REASSIGNMENT_IN_PROGRESS,
    `Partition ${name} is being moved to replicas that include broker ${nodeId}. Cancel or replace that first.`,
  );
}

function without({ replicas, adding, removing }: Assignment, nodeId: number): Assignment {
  const others = (nodeIds: readonly number[]): number[] => nodeIds.filter((id) => id !== nodeId);
  return { replicas: others(replicas), adding: others(adding), removing: others(removing) };
}
