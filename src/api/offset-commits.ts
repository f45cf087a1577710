import type { PartitionCommit } from "../groups/offsets/commit.ts";
import type { MetadataImage } from "../metadata/image.ts";
import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { OffsetCommit } from "../protocol/messages/offset-commit.ts";

type Response = ResponseOf<typeof OffsetCommit>;

/** The partitions of an OffsetCommit or a TxnOffsetCommit. Those that do not exist never reach the coordinator. */
export class OffsetCommits {
  readonly known: PartitionCommit[] = [];
  readonly #replies: { error: ErrorCode }[] = [];
  readonly #topics: Response["topics"];

  constructor(topics: RequestOf<typeof OffsetCommit>["topics"], byId: boolean, image: MetadataImage) {
    this.#topics = topics.map(({ name, topicId, partitions }) => {
      const topic = byId ? image.topicsById.get(topicId) : image.topicsByName.get(name);
      const error: ErrorCode =
        byId && topic === undefined ? Errors.UNKNOWN_TOPIC_ID : Errors.UNKNOWN_TOPIC_OR_PARTITION;
      const replies = partitions.map(({ partitionIndex, committedOffset, committedLeaderEpoch, committedMetadata }) => {
        const reply = { partitionIndex, error };
        if (topic?.partitions[partitionIndex] !== undefined) {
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
