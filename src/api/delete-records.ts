import { pacer } from "../base/clock.ts";
import { entryOf } from "../base/maps.ts";
import { isInternalTopic } from "../metadata/topic-names.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { DeleteRecords, UP_TO_HIGH_WATERMARK } from "../protocol/messages/delete-records.ts";
import { whenFollowersTrim } from "../replication/leader/low-watermark.ts";
import { caughtUp } from "../replication/offset-lookup.ts";
import type { Partition } from "../replication/partition.ts";
import { check } from "../security/acl/access.ts";
import type { Tiering } from "../tiering/tiering.ts";
import { isCompacted, isDeleting } from "../upkeep/policy.ts";
import { trim } from "../upkeep/retention.ts";
import { serve } from "./handler.ts";

interface Answer {
  readonly partitionIndex: number;
  readonly lowWatermark: number;
  readonly error: ErrorCode;
}

export const deleteRecords = serve(
  DeleteRecords,
  { judges: ["delete topic"] },
  async (request, { replicas, host, metadata, tiering }, _, access) => {
    // Of several mentions of a partition, the last counts.
    const wanted = new Map<string, Map<number, number>>();
    for (const { name, partitions } of request.topics) {
      for (const { partitionIndex, offset } of partitions) {
        entryOf(wanted, name, () => new Map()).set(partitionIndex, offset);
      }
    }

    const deadlineMs = host.clock.elapsedMs() + request.timeoutMs;
    const answer = async (name: string, partitionIndex: number, offset: number): Promise<Answer> => {
      const partition =
        check(access, "delete topic", name)?.error ?? replicas.leader(replicas.topic(name), partitionIndex);
      if (typeof partition === "number") return { partitionIndex, lowWatermark: -1, error: partition };
      const error =
        (await deleteBefore(partition, offset, tiering)) ||
        (await whenFollowersTrim(partition, metadata.image, host.clock, deadlineMs));
      return { partitionIndex, lowWatermark: error === Errors.NONE ? partition.startOffset : -1, error };
    };

    // All begin before any is waited for, so that they share checkpoints.
    const pace = pacer(host.clock);
    const topics = [];
    for (const [name, offsets] of wanted) {
      const answers = [];
      for (const [partitionIndex, offset] of offsets) {
        answers.push(answer(name, partitionIndex, offset));
        await pace();
      }
      topics.push(Promise.all(answers).then((partitions) => ({ name, partitions })));
    }
    return { topics: await Promise.all(topics) };
  },
);

async function deleteBefore(partition: Partition, asked: number, tiering: Tiering): Promise<ErrorCode> {
  const { log } = partition;
  if (isInternalTopic(log.id.topic)) return Errors.INVALID_TOPIC_EXCEPTION;
  if (isCompacted(log.settings) && !isDeleting(log.settings)) return Errors.POLICY_VIOLATION;
  await caughtUp(partition);
  // The copy that is taking over in another directory would not have the new start. The client tries again.
  if (partition.handover !== undefined || !partition.isLeader) return Errors.NOT_LEADER_OR_FOLLOWER;
  // The high watermark that the client has seen may be ahead of a new leader's.
  const isPastKnown = asked === UP_TO_HIGH_WATERMARK || asked > partition.highWatermark.offset;
  if (isPastKnown && !partition.knowsHighWatermark) return Errors.LEADER_NOT_AVAILABLE;
  const offset = asked === UP_TO_HIGH_WATERMARK ? partition.highWatermark.offset : asked;
  if (offset < 0 || offset > partition.highWatermark.offset) return Errors.OFFSET_OUT_OF_RANGE;
  return partition.remote === undefined ? trim(log, offset) : tiering.deleteBefore(partition, offset);
}
