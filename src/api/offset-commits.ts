import type { PartitionCommit } from "../groups/offsets/commit.ts";
import type { MetadataImage } from "../metadata/image.ts";
import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors, type Refusal } from "../protocol/errors.ts";
import type { OffsetCommit } from "../protocol/messages/offset-commit.ts";
import { type Access, check } from "../security/acl/access.ts";

type Response = ResponseOf<typeof OffsetCommit>;

export function refuseCommits(
  { error }: Refusal,
  { topics }: Pick<RequestOf<typeof OffsetCommit>, "topics">,
): Response {
  return {
    topics: topics.map(({ name, topicId, partitions }) => ({
      name,
      topicId,
      partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, error })),
    })),
  };
}

/** The partitions of an OffsetCommit or a TxnOffsetCommit. Unknown or forbidden ones never reach the coordinator. */
export class OffsetCommits {
  readonly known: PartitionCommit[] = [];
  readonly #replies: { error: ErrorCode }[] = [];
  readonly #topics: Response["topics"];

  constructor(
    topics: RequestOf<typeof OffsetCommit>["topics"],
    byId: boolean,
    image: MetadataImage,
    access: Access<"read topic">,
  ) {
    this.#topics = topics.map(({ name, topicId, partitions }) => {
      const topic = byId ? image.topicsById.get(topicId) : image.topicsByName.get(name);
      const refused =
        byId && topic === undefined ? Errors.UNKNOWN_TOPIC_ID : check(access, "read topic", topic?.name ?? name)?.error;
      const error: ErrorCode = refused ?? Errors.UNKNOWN_TOPIC_OR_PARTITION;
      const replies = partitions.map(({ partitionIndex, committedOffset, committedLeaderEpoch, committedMetadata }) => {
        const reply = { partitionIndex, error };
        if (refused === undefined && topic?.partitions[partitionIndex] !== undefined) {
          this.known.push({ topic, partitionIndex, committedOffset, committedLeaderEpoch, committedMetadata });
          this.#replies.push(reply);
        }
        return reply;
      });
      return { name, topicId, partitions: replies };
    });
  }

  /** Given one error for all the known partitions, or one for each. */
  response(outcome: ErrorCode | readonly ErrorCode[]): Response {
    const errors = outcome === Errors.MESSAGE_TOO_LARGE ? Errors.INVALID_COMMIT_OFFSET_SIZE : outcome;
    this.#replies.forEach((reply, i) => (reply.error = typeof errors === "number" ? errors : errors[i]!));
    return { topics: this.#topics };
  }
}
