import { KIB } from "../../../src/base/bytes.ts";
import { smallTuning } from "../workload/plan.ts";
import type { Settings } from "../workload/requests.ts";
import { DATA_DIR } from "../workload/site.ts";
import type { Random } from "../world/random.ts";
import { FAULT_NAMES, type FaultName } from "./faults/faults.ts";

/** Every run has it, with two partitions or more. */
export const FIRST_TOPIC = "plain";

/** A lossy topic has settings under which the faults may take acknowledged records. */
export type TopicKind = "plain" | "trimmed" | "compacted" | "lossy";

export const CLIENT_NAMES = [
  "plain",
  "idempotent",
  "txn1",
  "txn2",
  "committed",
  "uncommitted",
  "committer",
  "admin",
] as const;

export type Plan = ReturnType<typeof randomPlan>;

/** The shape of one run. Each seed leaves some faults and clients out, so that the others are not drowned by them. */
export function randomPlan(random: Random) {
  const someOf = <T>(all: readonly T[], least: number, most: number) =>
    random.shuffled(all).slice(0, random.integer(least, most));
  const leaseMs = random.pick([1000, 1000, 3000]);
  const durability = random.pick(["disk", "disk", "disk", "page-cache"]);
  const faults: FaultName[] = [...someOf(FAULT_NAMES, 2, 8), ...someOf(["chaseLeaders"] as const, 0, 1)];
  const readsByRack = random.chance(0.5);
  const segmentBytes = () => random.pick([KIB, 8 * KIB, 1024 * KIB]);
  const settingsByKind: Record<TopicKind, Settings> = {
    plain: {},
    trimmed: random.pick<Settings>([{}, { "retention.bytes": KIB }, { "retention.ms": leaseMs }]),
    compacted: {
      "cleanup.policy": "compact",
      "delete.retention.ms": leaseMs,
      "min.cleanable.dirty.ratio": 0.01,
      "segment.ms": 100,
    },
    lossy: {
      durability: "page-cache",
      "unclean.leader.election.enable": "true",
      "min.insync.replicas": random.integer(1, 2),
    },
  };
  const topic = (kind: TopicKind, name: string = kind) => ({
    name,
    kind,
    partitionCount: name === FIRST_TOPIC ? 2 : 1,
    settings: {
      "internal.segment.bytes": segmentBytes(),
      "index.interval.bytes": random.pick([0, 4096]),
      ...settingsByKind[kind],
    } as Settings,
  });
  return {
    brokerCount: random.pick([3, 3, 3, 3, 3, 4, 4, 5]),
    leaseMs,
    durability,
    readsByRack,
    isTiered: false,
    /** The first has the metadata. */
    dataDirs: [DATA_DIR] as string[],
    tuning: { ...smallTuning(random), leastReserveBytes: KIB, recoveryCheckpointDelayMs: random.pick([1, 3000]) },
    drive: { slowestCallMs: random.pick([0.1, 2, 20]), stallChance: random.pick([0, 0, 0.02]) },
    config: {
      "broker.session.timeout.ms": leaseMs,
      "replica.lag.time.max.ms": random.pick([1.5, 3]) * leaseMs,
      "replica.fetch.wait.max.ms": leaseMs / 2,
      "replica.socket.timeout.ms": 2 * leaseMs,
      "replica.fetch.max.bytes": random.pick([200, KIB * KIB]),
      "num.replica.fetchers": random.pick([1, 1, 1, 2]),
      "log.durability": durability,
      "log.max.open.files": random.pick([8, 1000]),
      "log.retention.check.interval.ms": leaseMs / 2,
      "log.cleaner.backoff.ms": leaseMs / 2,
      "log.cleaner.dedupe.buffer.size": 64 * KIB,
      "offsets.topic.num.partitions": random.integer(1, 2),
      "transaction.state.log.num.partitions": random.integer(1, 2),
      ...(readsByRack && { "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector" }),
      "auto.create.topics.enable": "false",
    } as Settings,
    topics: [topic("plain"), ...someOf(["trimmed", "compacted", "lossy"] as const, 0, 2).map((kind) => topic(kind))],
    /** Made while the faults go on. */
    laterTopics: [topic("plain", "later")],
    /** Of the topic that is made and deleted again and again. */
    scratchSettings: {} as Settings,
    internalSegmentBytes: random.pick([KIB, undefined]),
    /** How much metadata comes between two snapshots. A broker that is down for two needs one. */
    snapshotBytes: random.pick([3, 20, 256]) * KIB,
    faults,
    faultCount: random.integer(2, 9),
    clients: new Set(["plain", ...someOf(CLIENT_NAMES, 3, 7)]),
    /** How often a client goes straight on, and how many of those that rest are woken for a fault. */
    eagerness: random.pick([0.3, 0.6]),
    stirredShare: random.pick([0.3, 0.6]),
    largeChance: random.pick([0, 0.1]),
    clientTimeoutMs: random.pick([0.5, 2]) * leaseMs,
    produceTimeoutMs: random.pick([0.25, 30]) * leaseMs,
    transactionTimeoutMs: random.pick([2, 4]) * leaseMs,
  };
}
