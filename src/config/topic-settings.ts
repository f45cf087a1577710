import { GIB, MIB } from "../base/bytes.ts";
import { honoured, type Setting, type SettingTexts, stored, type ValuesOf } from "./setting.ts";
import { bool, double, int, list, long, oneOf, UNBOUNDED, type ValueType, where } from "./value-types.ts";

/** A broker setting that gives a topic setting's default when the main one is unset, perhaps in a coarser unit. */
export interface Fallback {
  readonly name: string;
  readonly type: ValueType<number>;
  readonly unit: "milliseconds" | "minutes" | "hours";
}

export interface TopicSetting extends Setting {
  /** The broker setting that gives the default. */
  readonly broker?: string;
  /** Where the broker setting takes fewer values. */
  readonly brokerType?: ValueType;
  readonly fallbacks?: readonly Fallback[];
  /** Described only where it is set. */
  readonly internal?: boolean;
}

const DAY_MS = 86_400_000;
const LARGEST_JAVA_ARRAY = 2_147_483_639;

const gzipLevel = where(int(-1, 9), "an integer from 1 to 9, or -1", (level) => level !== 0);
const retentionCount = where(int(), "a positive 32-bit integer, or -1", (count) => count !== 0);
const cleanupPolicies = list("a list of delete and compact", (items) =>
  items.every((item) => item === "delete" || item === "compact"),
);
const replicaList = list(
  "a list of partition:broker pairs, or *",
  (items) => items.join() === "*" || items.every((item) => /^(\d+:\d+)?$/.test(item)),
);

export const TOPIC_TABLE = {
  "cleanup.policy": honoured(
    cleanupPolicies,
    "delete",
    "Whether old records are deleted, compacted or both. Compaction refuses records with no key.",
    { broker: "log.cleanup.policy" },
  ),
  "compression.gzip.level": honoured(gzipLevel, -1, "The level at which the broker recompresses to gzip.", {
    broker: "compression.gzip.level",
  }),
  "compression.lz4.level": stored(int(1, 17), 9, "The level at which the broker recompresses to lz4.", {
    broker: "compression.lz4.level",
  }),
  "compression.type": honoured(
    oneOf("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"),
    "producer",
    "The codec of stored batches; producer keeps each batch as it was sent.",
    { broker: "compression.type" },
  ),
  "compression.zstd.level": honoured(int(-131_072, 22), 3, "The level at which the broker recompresses to zstd.", {
    broker: "compression.zstd.level",
  }),
  "delete.retention.ms": honoured(long(0), DAY_MS, "How long compaction keeps a tombstone.", {
    broker: "log.cleaner.delete.retention.ms",
  }),
  durability: honoured(
    oneOf("disk", "page-cache"),
    "disk",
    "Where a record must be before acks=all is answered and consumers see it: synced to disk, or only written.",
    { broker: "log.durability" },
  ),
  "errors.deadletterqueue.group.enable": stored(bool, false, "Whether share groups may send dead letters here."),
  "file.delete.delay.ms": honoured(long(0), 60_000, "How long an expired segment's files stay on disk.", {
    broker: "log.segment.delete.delay.ms",
  }),
  "flush.messages": honoured(long(1), UNBOUNDED, "With page-cache durability, sync after this many records.", {
    broker: "log.flush.interval.messages",
  }),
  "flush.ms": honoured(long(0), UNBOUNDED, "With page-cache durability, sync records that have waited this long.", {
    broker: "log.flush.interval.ms",
    fallbacks: [{ name: "log.flush.scheduler.interval.ms", type: long(0), unit: "milliseconds" }],
  }),
  "follower.replication.throttled.replicas": honoured(replicaList, "", "The replicas that are throttled as followers."),
  "index.interval.bytes": honoured(int(0), 4096, "How much log lies between two index entries.", {
    broker: "log.index.interval.bytes",
  }),
  "internal.segment.bytes": honoured(int(1), null, "For tests: replaces segment.bytes, and may be under 1 MiB.", {
    internal: true,
  }),
  "leader.replication.throttled.replicas": honoured(replicaList, "", "The replicas that are throttled as leaders."),
  "local.retention.bytes": honoured(long(-2), -2, "With tiering, the size kept locally; -2 follows retention.bytes.", {
    broker: "log.local.retention.bytes",
  }),
  "local.retention.ms": honoured(long(-2), -2, "With tiering, the age kept locally; -2 follows retention.ms.", {
    broker: "log.local.retention.ms",
  }),
  "max.compaction.lag.ms": honoured(long(1), UNBOUNDED, "The longest that a record waits for compaction.", {
    broker: "log.cleaner.max.compaction.lag.ms",
  }),
  "max.decompressed.message.bytes": honoured(
    int(1, LARGEST_JAVA_ARRAY),
    LARGEST_JAVA_ARRAY,
    "The largest that a record may be once decompressed.",
    { broker: "max.decompressed.message.bytes" },
  ),
  "max.message.bytes": honoured(int(0), MIB + 12, "The largest record batch, measured as it is stored.", {
    broker: "message.max.bytes",
  }),
  "message.timestamp.after.max.ms": honoured(
    long(0),
    3_600_000,
    "How far a producer's timestamp may be ahead of the broker's clock.",
    { broker: "log.message.timestamp.after.max.ms" },
  ),
  "message.timestamp.before.max.ms": honoured(
    long(0),
    UNBOUNDED,
    "How far a producer's timestamp may be behind the broker's clock.",
    { broker: "log.message.timestamp.before.max.ms" },
  ),
  "message.timestamp.type": honoured(
    oneOf("CreateTime", "LogAppendTime"),
    "CreateTime",
    "Whether records carry the producer's time or the broker's.",
    { broker: "log.message.timestamp.type" },
  ),
  "min.cleanable.dirty.ratio": honoured(double(0, 1), 0.5, "The uncompacted share of a log that starts compaction.", {
    broker: "log.cleaner.min.cleanable.ratio",
  }),
  "min.compaction.lag.ms": honoured(long(0), 0, "How long a new record is safe from compaction.", {
    broker: "log.cleaner.min.compaction.lag.ms",
  }),
  "min.insync.replicas": honoured(
    int(1),
    1,
    "The fewest in-sync replicas with which acks=all is accepted. Unset, it is 2 for a partition with three replicas or more.",
    {
      broker: "min.insync.replicas",
    },
  ),
  preallocate: stored(bool, false, "Whether a new segment's file is made at its full size.", {
    broker: "log.preallocate",
  }),
  "remote.copy.lag.bytes": honoured(
    long(-1),
    -1,
    "With tiering, how much newer data makes a segment due for upload; -1 follows local.retention.bytes.",
    {
      broker: "log.remote.copy.lag.bytes",
    },
  ),
  "remote.copy.lag.ms": honoured(
    long(-1),
    0,
    "With tiering, the age at which a segment is due for upload; -1 follows local.retention.ms.",
    {
      broker: "log.remote.copy.lag.ms",
    },
  ),
  "remote.log.copy.disable": honoured(bool, false, "With tiering, whether uploads are paused."),
  "remote.log.delete.on.disable": honoured(bool, false, "Whether turning tiering off deletes what was uploaded."),
  "remote.storage.enable": honoured(bool, false, "Whether closed segments are uploaded to remote.log.storage.url."),
  "retention.bytes": honoured(long(), -1, "The size past which a partition drops old segments; -1 is no limit.", {
    broker: "log.retention.bytes",
  }),
  "retention.ms": honoured(long(-1), 7 * DAY_MS, "The age past which segments are dropped; -1 is no limit.", {
    broker: "log.retention.ms",
    brokerType: where(long(-1), "a positive 64-bit integer, or -1", (ms) => ms !== 0),
    fallbacks: [
      { name: "log.retention.minutes", type: retentionCount, unit: "minutes" },
      { name: "log.retention.hours", type: retentionCount, unit: "hours" },
    ],
  }),
  "segment.bytes": honoured(int(MIB), GIB, "The size at which a new segment begins.", { broker: "log.segment.bytes" }),
  "segment.index.bytes": honoured(int(4), 10 * MIB, "The size of an index at which a new segment begins.", {
    broker: "log.index.size.max.bytes",
  }),
  "segment.jitter.ms": honoured(long(0), 0, "The most that is taken at random off a segment's age limit.", {
    broker: "log.roll.jitter.ms",
    fallbacks: [{ name: "log.roll.jitter.hours", type: int(0), unit: "hours" }],
  }),
  "segment.ms": honoured(long(1), 7 * DAY_MS, "The age at which a new segment begins.", {
    broker: "log.roll.ms",
    fallbacks: [{ name: "log.roll.hours", type: int(1), unit: "hours" }],
  }),
  "unclean.leader.election.enable": honoured(bool, false, "Whether a replica that is out of sync may become leader.", {
    broker: "unclean.leader.election.enable",
  }),
} satisfies Record<string, TopicSetting>;

/** A topic's settings, parsed, with the broker's defaults filled in. */
export type TopicSettings = Omit<ValuesOf<typeof TOPIC_TABLE>, "min.insync.replicas"> & {
  /** Null where nobody has set it: then it follows each partition's replicas. */
  readonly "min.insync.replicas": number | null;
};

export const TOPIC_SETTINGS: ReadonlyMap<string, TopicSetting> = new Map(Object.entries(TOPIC_TABLE));

/** The names among a topic's overrides that are stored, but that the broker does not act on in full yet. */
export function unenforcedTopicSettings(overrides: SettingTexts): string[] {
  return [...overrides.keys()].filter((name) => TOPIC_SETTINGS.get(name)?.effect !== "full");
}
