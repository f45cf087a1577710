import type { RequestOf } from "../protocol/api.ts";
import type { OffsetCommit } from "../protocol/messages/offset-commit.ts";
import type { RecordPlace } from "./consumer/types.ts";

type Entry = RequestOf<typeof OffsetCommit>["topics"][number]["partitions"][number];

/** One partition's part of an OffsetCommit or a TxnOffsetCommit request. */
export function committedOffsetOf({ partition, offset, leaderEpoch }: Required<RecordPlace>): Entry {
  return {
    partitionIndex: partition,
    committedOffset: offset,
    committedLeaderEpoch: leaderEpoch,
    committedMetadata: "",
  };
}
