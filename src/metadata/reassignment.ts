// Moving a partition to other brokers (KIP-455): it has the old replicas and the new until the new are in sync.
import type { RequestOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import type { AlterPartitionReassignments } from "../protocol/messages/alter-partition-reassignments.ts";
import type { MetadataImage } from "./image.ts";
import { type ElectionRules, PartitionChanges } from "./partition-changes.ts";
import { type TopicOutcomes, topicWith } from "./partition-requests.ts";
import { checkReplicas } from "./placement.ts";
import { type Decision, NO_NODES, type PartitionImage } from "./records.ts";
import type { Tally } from "./tally.ts";
import { type Assignment, isReassigning, keepersOf, targetOf } from "./transition.ts";

const NAMED_TWICE = new Refusal(Errors.INVALID_REQUEST, "The request names this partition more than once.");
const NONE_UNDER_WAY = new Refusal(Errors.NO_REASSIGNMENT_IN_PROGRESS, "The partition is not being reassigned.");
const WOULD_LOSE = new Refusal(
  Errors.INVALID_REPLICA_ASSIGNMENT,
  "Only the new replicas have all the records, so cancelling would lose some. Wait until an old one is in sync.",
);

type Request = Pick<RequestOf<typeof AlterPartitionReassignments>, "topics" | "allowReplicationFactorChange">;

/** Begins, replaces or, with null replicas, cancels reassignments. Each partition succeeds or fails by itself. */
export function decideReassignments(
  image: MetadataImage,
  rules: ElectionRules,
  { topics: asked, allowReplicationFactorChange }: Request,
): Decision<{ topics: TopicOutcomes[]; tally: Tally }> {
  const changes = new PartitionChanges(image, rules);
  const reassign = (name: string, partition: number, target: readonly number[] | null): Refusal | undefined => {
    const topic = topicWith(image, name, partition);
    if (topic instanceof Refusal) return topic;
    if (changes.has(topic, partition)) return NAMED_TWICE;
    const state = topic.partitions[partition]!;
    const assignment =
      target === null
        ? cancelled(state, changes.circumstancesOf(topic, partition).allowsUnclean)
        : (checkReplicas(image, target) ??
          checkFactor(state, target, allowReplicationFactorChange) ??
          towards(state, target));
    if (assignment instanceof Refusal) return assignment;
    changes.change(topic, partition, { assignment });
    return undefined;
  };
  const topics = asked.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map(({ partitionIndex: partition, replicas }) => ({
      partition,
      refusal: reassign(name, partition, replicas),
    })),
  }));
  const { records, result: tally } = changes.decision();
  return { records, result: { topics, tally } };
}

function checkFactor(state: PartitionImage, target: readonly number[], mayChange: boolean): Refusal | undefined {
  const factor = targetOf(state).length;
  if (mayChange || target.length === factor) return undefined;
  return new Refusal(
    Errors.INVALID_REPLICATION_FACTOR,
    `The request would change the replication factor from ${factor} to ${target.length}, and does not allow that.`,
  );
}

/**
 * A replica that an earlier reassignment brought, and this one does not want, goes at once. If it has all the records it
 * may be needed, so it stays as both added and removed: it goes whether this one completes or is cancelled.
 */
function towards(state: PartitionImage, target: readonly number[]): Assignment {
  const keepers = keepersOf(state);
  const original = originalOf(state);
  const removing = state.replicas.filter(
    (id) => !target.includes(id) && (original.includes(id) || keepers.includes(id)),
  );
  const replicas = [...target, ...removing];
  return { replicas, adding: replicas.filter((id) => !original.includes(id)), removing };
}

function cancelled(state: PartitionImage, allowsUnclean: boolean): Assignment | Refusal {
  if (!isReassigning(state)) return NONE_UNDER_WAY;
  const replicas = originalOf(state);
  const keepers = keepersOf(state);
  const isSafe = keepers.length === 0 || keepers.some((id) => replicas.includes(id));
  return replicas.length > 0 && (isSafe || allowsUnclean)
    ? { replicas, adding: NO_NODES, removing: NO_NODES }
    : WOULD_LOSE;
}

function originalOf({ replicas, adding }: Assignment): readonly number[] {
  return replicas.filter((id) => !adding.includes(id));
}
