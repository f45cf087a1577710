// What the console and the metrics need to know, and Kafka's protocol cannot tell. A broker answers for itself alone,
// and waits for no commit, so that it can still be seen while its followers are away. -1 stands for what is not known.
import { type Api, api } from "../api.ts";
import { array, arrayOf, bool, errorCode, int16, int32, int64, type Read, string } from "../schema.ts";

/** A response as the asker reads it. */
export type ReplyOf<A extends Api> = Read<A["response"]["shape"]>;

const FIRST = { versions: [0, 0], flexibleFrom: 0 } as const;

export const ReportBroker = api({
  name: "ReportBroker",
  key: 1001,
  ...FIRST,
  /** The newest sample comes in any case. */
  request: { samplesAfterMs: int64 },
  response: {
    error: errorCode,
    startedAtMs: int64,
    directories: array({
      path: string,
      isOnline: bool,
      refusesWrites: bool,
      damagedLogs: int32,
      logBytes: int64,
      totalBytes: int64,
      usableBytes: int64,
    }),
    samples: array({
      timeMs: int64,
      bytesInPerSecond: int64,
      bytesOutPerSecond: int64,
      recordsInPerSecond: int64,
      produceMedianMicros: int64,
      produceP99Micros: int64,
      logBytes: int64,
    }),
  },
});

/** Sums over the partitions that the broker leads. */
export const ReportTopics = api({
  name: "ReportTopics",
  key: 1002,
  ...FIRST,
  request: { topics: arrayOf(string) },
  response: {
    topics: array({ name: string, ledPartitions: int32, records: int64, localBytes: int64, remoteBytes: int64 }),
  },
});

const segments = array({ baseOffset: int64, endOffset: int64, sizeBytes: int64, count: int32 });

/** The logs of those that the broker leads, and the places in them of the groups that it coordinates. */
export const ReportPartitions = api({
  name: "ReportPartitions",
  key: 1003,
  ...FIRST,
  request: { topic: string, partitions: arrayOf(int32) },
  response: {
    logs: array({
      partition: int32,
      startOffset: int64,
      highWatermark: int64,
      lastStableOffset: int64,
      endOffset: int64,
      followers: array({ nodeId: int32, endOffset: int64 }),
      local: segments,
      remote: segments,
    }),
    places: array({ partition: int32, group: string, offset: int64 }),
  },
});

/** One answer for each place, in order. */
export const LocateOffsets = api({
  name: "LocateOffsets",
  key: 1004,
  ...FIRST,
  request: { places: array({ topic: string, partition: int32, offset: int64.default(-1) }) },
  response: {
    places: array({
      error: errorCode,
      startOffset: int64.default(-1),
      highWatermark: int64.default(-1),
      lastStableOffset: int64.default(-1),
      newestAtMs: int64.default(-1),
      /** The age of the first record from the offset on, and 0 if there is none. */
      ageMs: int64.default(-1),
    }),
  },
});

export const ReportGroups = api({
  name: "ReportGroups",
  key: 1005,
  ...FIRST,
  /** Rebalances and offsets come only for a group that is named. `minLagMs` leaves out groups without members too. */
  request: { group: string.optional(), topic: string.optional(), minLagMs: int64.default(-1) },
  response: {
    /** How many partitions of __consumer_offsets this covers. For a group that is named, only its own counts. */
    shardCount: int32,
    groups: array({
      name: string,
      type: string,
      state: string,
      members: int32,
      topics: arrayOf(string),
      lag: int64,
      lagMs: int64,
      /** How many partitions those two leave out. */
      unmeasured: int32,
      rebalances: array({ timeMs: int64, reason: string }),
      offsets: array({ topic: string, partition: int32, offset: int64, endOffset: int64, lag: int64, lagMs: int64 }),
    }),
  },
});

/** Those that are open or ending, oldest first. */
export const ReportTransactions = api({
  name: "ReportTransactions",
  key: 1006,
  ...FIRST,
  request: { limit: int32 },
  response: {
    shardCount: int32,
    total: int32,
    transactions: array({
      transactionalId: string,
      state: string,
      producerId: int64,
      producerEpoch: int16,
      ageMs: int64,
      timeoutMs: int32,
      topics: array({ topic: string, partitions: arrayOf(int32) }),
    }),
  },
});
