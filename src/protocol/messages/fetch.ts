import { INT32_MAX, INT64_MAX } from "../../base/bytes.ts";
import { api } from "../api.ts";
import {
  array,
  arrayOf,
  bytes,
  errorCode,
  int32,
  int64,
  int8,
  records,
  string,
  struct,
  throttleMs,
  uuid,
} from "../schema.ts";

/** The replica id of a tool that asks one replica, leader or not, for what it holds. */
export const INSPECTOR_ID = -2;

/** An `isolationLevel`. */
export const READ_COMMITTED = 1;

export function isIsolationLevel(level: number): boolean {
  return level === 0 || level === READ_COMMITTED;
}

export const Fetch = api({
  name: "Fetch",
  key: 1,
  versions: [4, 18],
  flexibleFrom: 12,
  request: {
    clusterId: string.optional().since(12).tagged(0),
    replicaId: int32.default(-1).until(14),
    replicaState: struct({ replicaId: int32.default(-1), replicaEpoch: int64.default(-1) })
      .since(15)
      .tagged(1),
    maxWaitMs: int32,
    minBytes: int32,
    maxBytes: int32.default(INT32_MAX),
    isolationLevel: int8,
    sessionId: int32.since(7),
    sessionEpoch: int32.default(-1).since(7),
    topics: array({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: array({
        partition: int32,
        currentLeaderEpoch: int32.default(-1).since(9),
        fetchOffset: int64,
        lastFetchedEpoch: int32.default(-1).since(12),
        logStartOffset: int64.default(-1).since(5),
        partitionMaxBytes: int32,
        replicaDirectoryId: uuid.since(17).tagged(0),
        highWatermark: int64.default(INT64_MAX).since(18).tagged(1),
      }),
    }),
    forgottenTopicsData: array({ topic: string.until(12), topicId: uuid.since(13), partitions: arrayOf(int32) }).since(
      7,
    ),
    rackId: string.since(11),
  },
  response: {
    throttleMs,
    error: errorCode.since(7),
    sessionId: int32.since(7),
    responses: array({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: array({
        partitionIndex: int32,
        error: errorCode,
        highWatermark: int64,
        lastStableOffset: int64.default(-1),
        logStartOffset: int64.default(-1).since(5),
        divergingEpoch: struct({ epoch: int32.default(-1), endOffset: int64.default(-1) })
          .since(12)
          .tagged(0),
        currentLeader: struct({ leaderId: int32.default(-1), leaderEpoch: int32.default(-1) })
          .since(12)
          .tagged(1),
        snapshotId: struct({ endOffset: int64.default(-1), epoch: int32.default(-1) })
          .since(12)
          .tagged(2),
        abortedTransactions: array({ producerId: int64, firstOffset: int64 }).nullable(),
        preferredReadReplica: int32.default(-1).since(11),
        records: records.nullable(),
        /** Ours alone, for followers: every replica has all before this. The tag is far from any that Kafka will use. */
        replicatedOffset: int64.default(-1).since(12).tagged(10_000),
        /** Ours too, for a follower that is to begin again at the local start of a tiered partition. */
        producerSnapshot: bytes.since(12).tagged(10_001),
      }),
    }),
    nodeEndpoints: array({ nodeId: int32, host: string, port: int32, rack: string.optional() }).since(16).tagged(0),
  },
});
