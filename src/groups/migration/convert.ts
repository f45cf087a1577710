// Turns a group with members from one kind into the other, in one batch of records.
import { entryOf } from "../../base/maps.ts";
import type { MetadataImage } from "../../metadata/image.ts";
import { Errors, Refusal } from "../../protocol/errors.ts";
import { BATCH_HEADER_BYTES } from "../../protocol/records/batch.ts";
import type { ClassicGroup } from "../classic/group.ts";
import { metadataFor } from "../classic/member.ts";
import {
  CONSUMER_PROTOCOL_TYPE,
  type NamedPartitions,
  readAssignment,
  readSubscription,
  type Subscription,
  writeAssignment,
} from "../../protocol/groups/consumer-protocol.ts";
import type { Draft } from "../consumer/draft.ts";
import { encodeRecord } from "../encoding.ts";
import { type Held, heldSince, listOf, NOTHING, type PartitionList, partitionsOf } from "../partitions.ts";
import { type ClassicProtocol, type GroupRecord, type Identity, type Profile, Progress } from "../records.ts";
import type { Client, GroupWorld } from "../world.ts";
import { mayDescribeAll } from "./hidden-topics.ts";

const HIDDEN_TOPIC = new Refusal(
  Errors.TOPIC_AUTHORIZATION_FAILED,
  "To make a classic group a consumer group needs an ACL that allows describe on each topic of its members.",
);

/** What a batch adds to each key and value: four varints and three single bytes. */
const MAX_RECORD_OVERHEAD_BYTES = 23;

interface ClassicTraits extends Identity {
  readonly protocols: readonly ClassicProtocol[];
  readonly sessionTimeoutMs: number;
  readonly rebalanceTimeoutMs: number;
}

export function classicProfile(member: ClassicTraits, { topics, rackId }: Subscription): Profile {
  const { instanceId, clientId, clientHost, rebalanceTimeoutMs, sessionTimeoutMs, protocols } = member;
  const subscription = { topicNames: [...new Set(topics)].sort(), pattern: "", assignor: null };
  const classic = { sessionTimeoutMs, protocols };
  return { instanceId, rackId: rackId || null, clientId, clientHost, rebalanceTimeoutMs, ...subscription, classic };
}

/** Those of the partitions that exist, by topic id. */
export function withIds(image: MetadataImage, named: NamedPartitions): PartitionList {
  const byId = new Map<string, Set<number>>();
  for (const { topic: name, partitions } of named) {
    const topic = image.topicsByName.get(name);
    for (const index of partitions) {
      if (topic?.partitions[index] !== undefined) entryOf(byId, topic.id, () => new Set()).add(index);
    }
  }
  return Array.from(byId, ([topicId, indexes]) => ({ topicId, partitions: [...indexes] }));
}

/** The partitions as a classic member's assignment, in the version that its subscription had. */
export function classicAssignment(image: MetadataImage, { classic }: Profile, ...held: Held[]): Buffer {
  const named = held.flatMap(listOf).flatMap(({ topicId, partitions }) => {
    const topic = image.topicsById.get(topicId)?.name;
    return topic === undefined ? [] : { topic, partitions };
  });
  return writeAssignment(named, readSubscription(classic!.protocols[0]!.metadata)?.version ?? 0);
}

function allows(world: GroupWorld, direction: "upgrade" | "downgrade"): boolean {
  const policy = world.settings()["group.consumer.migration.policy"];
  return policy === direction || policy === "bidirectional";
}

/** Fills the draft's new group from the classic one. Each member keeps its partitions, and its generation as its epoch. */
export function upgrade(draft: Draft, classic: ClassicGroup, client: Client): Refusal | undefined {
  const { world, write } = draft;
  const groupId = classic.id;
  write({ type: "classic", groupId, value: null });
  if (classic.members.size === 0) return undefined;
  const refuse = (why: string): Refusal =>
    new Refusal(Errors.GROUP_ID_NOT_FOUND, `This classic group cannot become a consumer group: ${why}.`);
  if (!allows(world, "upgrade")) return refuse("group.consumer.migration.policy forbids it");
  if (classic.protocolType !== CONSUMER_PROTOCOL_TYPE) return refuse("its members are not consumers");
  if (classic.members.size > world.settings()["group.consumer.max.size"]) return refuse("it is too large");

  const epoch = Math.max(1, classic.generation);
  for (const member of classic.members.values()) {
    const subscription = readSubscription(metadataFor(member.protocols, classic.protocolName));
    const assignment = readAssignment(member.assignment);
    if (subscription === undefined || assignment === undefined) return refuse("a member's metadata is malformed");
    // librdkafka puts data in the assignments of `cooperative-sticky`, but its members do not need it.
    if (assignment.userData?.length && classic.protocolName !== "cooperative-sticky")
      return refuse("its assignor passes data of its own to the members");
    const topics = subscription.topics.concat(assignment.assigned.map(({ topic }) => topic));
    if (!mayDescribeAll(world, client, topics)) return HIDDEN_TOPIC;
    const key = { groupId, memberId: member.memberId };
    const list = withIds(world.image, assignment.assigned);
    const holdings = {
      epoch,
      previousEpoch: epoch,
      progress: Progress.STABLE,
      assigned: heldSince(epoch, list),
      revoking: NOTHING,
    };
    write({ type: "profile", ...key, value: classicProfile(member, subscription) });
    write({ type: "target", ...key, value: partitionsOf(list) });
    write({ type: "holdings", ...key, value: holdings });
  }
  // The classic group may have been part of the way through a rebalance, so a new assignment always follows.
  draft.rebalanceReason = "it moved to the consumer protocol";
  write({ type: "epoch", groupId, value: { epoch, metadataHash: 0, rebalanceReason: "", rebalancedAtMs: 0 } });
  write({ type: "target-epoch", groupId, value: { epoch, assignedAtMs: 0 } });
  return undefined;
}

/** Makes it a classic group if only classic members are left. They then rebalance, under a leader of their own. */
export function downgradeIfDue({ world, group, write, written }: Draft, cause: string): boolean {
  const { size } = group.profiles;
  if (size === 0 || group.classicCount < size) return false;
  const protocolName = [...group.protocolCounts].find(([, count]) => count === size)?.[0];
  if (!allows(world, "downgrade") || size > world.settings()["group.max.size"] || protocolName === undefined)
    return false;
  const members = group.members().map(({ memberId, profile, holdings }) => ({
    ...profile,
    memberId,
    sessionTimeoutMs: profile.classic!.sessionTimeoutMs,
    subscription: metadataFor(profile.classic!.protocols, protocolName),
    assignment: classicAssignment(world.image, profile, holdings.assigned, holdings.revoking),
  }));
  const nowMs = world.context.nowMs();
  const value = {
    protocolType: CONSUMER_PROTOCOL_TYPE,
    generation: group.current.epoch,
    protocolName,
    leaderId: members[0]!.memberId,
    stateSinceMs: nowMs,
    members,
    rebalanceReason: `it moved to the classic protocol after ${cause}`,
    rebalancedAtMs: nowMs,
    mustRebalance: true,
  };
  const records: GroupRecord[] = [...group.tombstones(), { type: "classic", groupId: group.id, value }];
  // A refused batch would also undo the removal that led here, and that member would keep its partitions for good.
  if (!fitsOneBatch([...written, ...records], world.maxBatchBytes())) return false;
  records.forEach(write);
  return true;
}

function fitsOneBatch(records: readonly GroupRecord[], maxBytes: number): boolean {
  let sizeBytes = BATCH_HEADER_BYTES;
  return records.every((record) => {
    const { key, value } = encodeRecord(record);
    sizeBytes += MAX_RECORD_OVERHEAD_BYTES + key.length + (value?.length ?? 0);
    return sizeBytes <= maxBytes;
  });
}
