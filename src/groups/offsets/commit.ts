import type { TopicImage } from "../../metadata/image.ts";
import { type ErrorCode, Errors } from "../../protocol/errors.ts";
import type { ClassicGroup } from "../classic/group.ts";
import type { MemberName } from "../classic/member.ts";
import { renewSession } from "../classic/rebalance.ts";
import type { ConsumerGroup } from "../consumer/group.ts";
import { checkEpoch } from "../consumer/membership.ts";
import type { GroupMachine } from "../machine.ts";
import type { OffsetRecord } from "../records.ts";
import type { GroupDecision, GroupWorld } from "../world.ts";

/** One partition's part of a commit. */
export interface PartitionCommit {
  readonly topic: TopicImage;
  readonly partitionIndex: number;
  readonly committedOffset: number;
  readonly committedLeaderEpoch: number;
  readonly committedMetadata: string | null;
}

export interface Committer extends MemberName {
  readonly groupId: string;
  /** Negative for a client that is not a member. */
  readonly generationIdOrMemberEpoch: number;
  /** Versions 2 to 4 may ask for a retention of their own. */
  readonly retentionTimeMs?: number;
}

export interface CommitMode {
  readonly isTransactional: boolean;
  /** Whether the version knows KIP-848's error codes. */
  readonly knowsEpochs: boolean;
}

/** The result is an error for the whole commit, or else one for each partition. */
export function commitOffsets(
  machine: GroupMachine,
  committer: Committer,
  commits: readonly PartitionCommit[],
  mode: CommitMode,
): GroupDecision<ErrorCode | ErrorCode[]> {
  const { world } = machine;
  const { groupId, retentionTimeMs = -1 } = committer;
  const error = checkCommitter(machine, committer, commits, mode);
  if (error !== Errors.NONE) return { result: error };

  const committedAtMs = world.context.nowMs();
  const expiresAtMs = retentionTimeMs === -1 ? -1 : Math.min(committedAtMs + retentionTimeMs, Number.MAX_SAFE_INTEGER);
  const maxLength = world.settings()["offset.metadata.max.bytes"];
  const records: OffsetRecord[] = [];
  const result = commits.map(({ topic, partitionIndex, committedOffset, committedLeaderEpoch, committedMetadata }) => {
    const metadata = committedMetadata ?? "";
    // Kafka counts characters, whatever the setting's name says.
    if (metadata.length > maxLength) return Errors.OFFSET_METADATA_TOO_LARGE;
    const value = {
      offset: committedOffset,
      leaderEpoch: committedLeaderEpoch,
      metadata,
      committedAtMs,
      expiresAtMs,
      topicId: topic.id,
    };
    records.push({ type: "offset", groupId, topic: topic.name, partition: partitionIndex, value });
    return Errors.NONE;
  });
  return { records, result };
}

function checkCommitter(
  machine: GroupMachine,
  committer: Committer,
  commits: readonly PartitionCommit[],
  mode: CommitMode,
): ErrorCode {
  const { groupId, memberId, groupInstanceId, generationIdOrMemberEpoch: epoch } = committer;
  if (epoch < 0 && (machine.joinedGroup(groupId)?.isEmpty ?? true)) return Errors.NONE;
  const group = machine.group(groupId);
  if (group === undefined) return mode.knowsEpochs ? Errors.GROUP_ID_NOT_FOUND : Errors.ILLEGAL_GENERATION;
  // A producer from before KIP-447 does not say for which member it commits.
  if (mode.isTransactional && epoch < 0 && memberId === "" && groupInstanceId === null) return Errors.NONE;
  if (group.type === "classic") return checkClassic(machine.world, group, committer, mode);
  const error = checkConsumer(group, committer, commits, mode);
  return error === Errors.STALE_MEMBER_EPOCH && !mode.knowsEpochs ? Errors.ILLEGAL_GENERATION : error;
}

function checkClassic(world: GroupWorld, group: ClassicGroup, committer: Committer, mode: CommitMode): ErrorCode {
  const member = group.identifyIn(committer.generationIdOrMemberEpoch, committer);
  if (typeof member === "number") return member;
  if (mode.isTransactional) return Errors.NONE;
  // The member has the new generation, but cannot know its partitions in it yet.
  if (group.state === "CompletingRebalance") return Errors.REBALANCE_IN_PROGRESS;
  renewSession(world, group, member);
  return Errors.NONE;
}

function checkConsumer(
  group: ConsumerGroup,
  committer: Committer,
  commits: readonly PartitionCommit[],
  mode: CommitMode,
): ErrorCode {
  const epoch = committer.generationIdOrMemberEpoch;
  const member = group.member(committer.memberId);
  if (member === undefined) return Errors.UNKNOWN_MEMBER_ID;
  if (!mode.isTransactional && !mode.knowsEpochs && member.profile.classic === null) return Errors.UNSUPPORTED_VERSION;
  const error = checkEpoch(member, epoch);
  const { assigned, revoking, epoch: memberEpoch } = member.holdings;
  if (error !== Errors.STALE_MEMBER_EPOCH || epoch > memberEpoch) return error;
  // KIP-1251: an older epoch will do for partitions that the member has had ever since.
  const hasKept = ({ topic, partitionIndex }: PartitionCommit): boolean =>
    epoch >= (assigned.get(topic.id)?.get(partitionIndex) ?? revoking.get(topic.id)?.get(partitionIndex) ?? Infinity);
  return commits.every(hasKept) ? Errors.NONE : error;
}
