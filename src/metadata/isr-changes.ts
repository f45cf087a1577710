import type { MetadataImage } from "./image.ts";
import type { LeaseHolder } from "./leases.ts";
import { type ElectionRules, PartitionChanges } from "./partition-changes.ts";
import type { Decision, PartitionId, PartitionImage } from "./records.ts";
import { isCurrent, isElectable } from "./standing.ts";
import type { Tally } from "./tally.ts";

export interface IsrChange extends PartitionId {
  /** Those of the state that the leader saw when it made up its mind. */
  readonly leaderEpoch: number;
  readonly partitionEpoch: number;
  /** With the leader. A member that is being added has the broker epoch with which it fetched. */
  readonly isr: readonly LeaseHolder[];
}

/**
 * A leader's proposals, and for each whether it is accepted. One that is raises the partition epoch, and may complete a
 * reassignment or pass the leadership on.
 */
export function changeIsrs(
  image: MetadataImage,
  rules: ElectionRules,
  leader: LeaseHolder,
  proposals: readonly IsrChange[],
): Decision<{ accepted: boolean[]; tally: Tally }> {
  const changes = new PartitionChanges(image, rules);
  const accepted = proposals.map((proposal) => {
    if (!isCurrent(image, leader)) return false;
    const { topicId, partition } = proposal;
    const topic = image.topicsById.get(topicId);
    const state = topic?.partitions[partition];
    if (topic === undefined || state?.leader !== leader.nodeId || changes.has(topic, partition)) return false;
    const isr = proposal.isr.map(({ nodeId }) => nodeId);
    const isWellFormed = isr.includes(state.leader) && isr.every((id, i) => isr.indexOf(id) === i);
    if (!isWellFormed || !isTimely(image, state, proposal)) return false;
    changes.change(topic, partition, { isr });
    return true;
  });
  const { records, result: tally } = changes.decision();
  return { records, result: { accepted, tally } };
}

/** A follower that has restarted since it caught up may no longer have what it fetched (KIP-903). */
export function mayJoinIsr(image: MetadataImage, member: LeaseHolder, { topicId, partition }: PartitionId): boolean {
  return isCurrent(image, member) && isElectable(image, member.nodeId, topicId, partition);
}

function isTimely(image: MetadataImage, state: PartitionImage, proposal: IsrChange): boolean {
  const mayJoin = (member: LeaseHolder): boolean =>
    state.replicas.includes(member.nodeId) && mayJoinIsr(image, member, proposal);
  return (
    proposal.leaderEpoch === state.leaderEpoch &&
    proposal.partitionEpoch === state.partitionEpoch &&
    proposal.isr.every((member) => state.isr.includes(member.nodeId) || mayJoin(member))
  );
}
