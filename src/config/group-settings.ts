import { INT32_MAX, MIB } from "../base/bytes.ts";
import { honoured } from "./setting.ts";
import { int, list, long, oneOf, short, type ValueType } from "./value-types.ts";

const assignors = list(
  "a list of uniform and range",
  (names) => names.length > 0 && names.every((name) => name === "uniform" || name === "range"),
);
const policies = oneOf("bidirectional", "upgrade", "downgrade", "disabled");
const policy: typeof policies = { ...policies, parse: (text) => policies.parse(text.toLowerCase()) };
const periodMs: ValueType<number> = int(1);

/** The broker's settings for consumer groups and their offsets. */
export const GROUP_BROKER_TABLE = {
  "group.min.session.timeout.ms": honoured(int(), 6000, "The shortest session that a classic member may ask for."),
  "group.max.session.timeout.ms": honoured(int(), 1_800_000, "The longest session that a classic member may ask for."),
  "group.initial.rebalance.delay.ms": honoured(
    int(),
    0,
    "How long an empty classic group waits for more members. In a cluster the default is 3000.",
  ),
  "group.max.size": honoured(int(1), INT32_MAX, "The most members in a classic group."),
  "group.consumer.session.timeout.ms": honoured(
    periodMs,
    45_000,
    "How long a silent member stays in a consumer group.",
  ),
  "group.consumer.min.session.timeout.ms": honoured(periodMs, 45_000, "The least for consumer.session.timeout.ms."),
  "group.consumer.max.session.timeout.ms": honoured(periodMs, 60_000, "The most for consumer.session.timeout.ms."),
  "group.consumer.heartbeat.interval.ms": honoured(periodMs, 5000, "How often a consumer group's members report."),
  "group.consumer.min.heartbeat.interval.ms": honoured(periodMs, 5000, "The least for consumer.heartbeat.interval.ms."),
  "group.consumer.max.heartbeat.interval.ms": honoured(
    periodMs,
    15_000,
    "The most for consumer.heartbeat.interval.ms.",
  ),
  "group.consumer.assignment.interval.ms": honoured(
    int(0),
    1000,
    "The least time between two assignments of a consumer group.",
    { dynamic: true },
  ),
  "group.consumer.min.assignment.interval.ms": honoured(int(0), 0, "The least for consumer.assignment.interval.ms."),
  "group.consumer.max.assignment.interval.ms": honoured(
    int(0),
    15_000,
    "The most for consumer.assignment.interval.ms.",
  ),
  "group.consumer.max.size": honoured(int(1), INT32_MAX, "The most members in a consumer group."),
  "group.consumer.assignors": honoured(assignors, "uniform,range", "The assignors on offer; the first is the default."),
  "group.consumer.migration.policy": honoured(
    policy,
    "bidirectional",
    "Which way a group with members may move between the classic and consumer protocols.",
  ),
  "offset.metadata.max.bytes": honoured(int(), 4096, "The longest text that may be committed with an offset."),
  "offsets.commit.timeout.ms": honoured(periodMs, 5000, "How long a group's reply waits for its records to commit."),
  "offsets.retention.minutes": honoured(int(1), 10_080, "How long offsets stay once no member reads their topic."),
  "offsets.retention.check.interval.ms": honoured(long(1), 600_000, "How often expired offsets are looked for."),
  "offsets.topic.num.partitions": honoured(int(1), 50, "The partitions that __consumer_offsets is created with."),
  "offsets.topic.replication.factor": honoured(
    short(1),
    3,
    "The replicas that __consumer_offsets is created with, or one on each broker where there are fewer.",
  ),
  "offsets.topic.segment.bytes": honoured(
    int(MIB),
    100 * MIB,
    "The segment size that __consumer_offsets is created with.",
  ),
};
