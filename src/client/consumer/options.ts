import { GIB, KIB, MIB } from "../../base/bytes.ts";
import { MAX_DECOMPRESSED_BYTES } from "../../protocol/records/pack.ts";
import { invalidArgument } from "../errors.ts";
import { bytes, type Deserializer } from "../serializers.ts";
import { choiceOption, integerOption, refuseUnknownOptions } from "../settings.ts";
import type { PartitionError } from "./errors.ts";
import { checkPartitions, checkStart, isName } from "./places.ts";
import type { ConsumerRecord, Start, TopicPartition } from "./types.ts";

export interface ConsumerOptions<Key = Buffer, Value = Buffer> {
  /** Shares `topics` with the group's other members, and keeps offsets there. With `partitions` it only keeps offsets. */
  readonly group?: string;
  /** Names, or a pattern. With no group, it reads all their partitions. A topic that is not there yet is waited for. */
  readonly topics?: readonly string[] | RegExp;
  /** In place of `topics`: exactly these. */
  readonly partitions?: readonly (TopicPartition & { readonly from?: Start })[];
  readonly key?: Deserializer<Key>;
  readonly value?: Deserializer<Value>;
  /** Where a partition with no committed offset begins. By default, "beginning". */
  readonly from?: Start;
  /** Ends the loop where the partitions ended when they were first looked up. Not for a member of a group. */
  readonly stopAtEnd?: boolean;
  /** By default, "committed": records of open and aborted transactions are not seen. */
  readonly isolation?: "committed" | "uncommitted";
  /** What happens when the next record is no longer in the log. By default, "throw". */
  readonly outOfRange?: "throw" | "beginning" | "end";
  /** Is given a record that a deserializer rejected, which is skipped once it returns. Without it, the loop throws. */
  readonly onBadRecord?: (record: ConsumerRecord, error: PartitionError) => void | Promise<void>;
  /** Is awaited before any record of these partitions is handed out. */
  readonly onAssigned?: (partitions: TopicPartition[]) => void | Promise<void>;
  /** Is awaited before these partitions are given up. If they are lost, it is too late to commit. */
  readonly onRevoked?: (partitions: TopicPartition[], how: { isLost: boolean }) => void | Promise<void>;
  /** Commits what is finished: periodically, before a partition is given up, and on `close`. By default, true. */
  readonly autoCommit?: boolean;
  /** By default, 1 s. */
  readonly commitIntervalMs?: number;
  /** By default, "auto": "consumer" (KIP-848) where the broker has it, and otherwise "classic". */
  readonly protocol?: "auto" | "consumer" | "classic";
  /** Makes it a static member, whose partitions wait for it while it restarts (KIP-345). */
  readonly instanceId?: string;
  /** By default, 45 s. Only a classic member sets its own, so this selects that protocol. */
  readonly sessionTimeoutMs?: number;
  /** By default, 1 s. Only a classic member sets its own, so this selects that protocol. */
  readonly heartbeatIntervalMs?: number;
  /** How long the group waits for this member, which waits half as long for a handler. By default, 60 s. */
  readonly rebalanceTimeoutMs?: number;
  /** How often it looks for new partitions, and for topics that match. By default, 10 s. */
  readonly discoveryIntervalMs?: number;
  /** Lets brokers send it to a replica in this rack (KIP-392). */
  readonly rack?: string;
  /** The most that is fetched ahead of the loop. By default, 8 MiB. */
  readonly prefetchBytes?: number;
  /** The most that one fetch takes from one partition. By default, 1 MiB. A larger batch comes whole. */
  readonly partitionFetchBytes?: number;
  /** A broker holds a fetch until it has this much, or for `maxWaitMs`. By default, 1. */
  readonly minFetchBytes?: number;
  /** By default, 500 ms. */
  readonly maxWaitMs?: number;
  /** The most records in one of `batches()`. By default, 500. */
  readonly maxBatchRecords?: number;
  /** The most that one stored batch may decompress to. By default, 256 MiB. */
  readonly maxDecompressedBytes?: number;
}

type Options = ConsumerOptions<unknown, unknown>;
type Optional = "group" | "topics" | "partitions" | "onBadRecord" | "onAssigned" | "onRevoked" | "instanceId" | "rack";

export type ConsumerSettings = Required<Omit<Options, Optional>> & Pick<Options, Optional>;

const MEMBERS_ONLY = [
  "protocol",
  "instanceId",
  "sessionTimeoutMs",
  "heartbeatIntervalMs",
  "rebalanceTimeoutMs",
] as const;

export function consumerSettings(options: Options = {}): ConsumerSettings {
  const setsSession = options.sessionTimeoutMs !== undefined || options.heartbeatIntervalMs !== undefined;
  const sessionTimeoutMs = integerOption("sessionTimeoutMs", options.sessionTimeoutMs, 45_000, 3);
  const usualHeartbeatMs = Math.min(1000, Math.floor(sessionTimeoutMs / 3));
  const settings: ConsumerSettings = {
    group: nameOption("group", options.group),
    topics: topicsOption(options.topics),
    partitions: options.partitions && checkPartitions(options.partitions).map((each) => ({ ...each })),
    key: deserializerOption("key", options.key),
    value: deserializerOption("value", options.value),
    from: checkStart(options.from ?? "beginning"),
    stopAtEnd: choiceOption("stopAtEnd", options.stopAtEnd, false, [true, false]),
    isolation: choiceOption("isolation", options.isolation, "committed", ["committed", "uncommitted"]),
    outOfRange: choiceOption("outOfRange", options.outOfRange, "throw", ["throw", "beginning", "end"]),
    onBadRecord: callbackOption("onBadRecord", options.onBadRecord),
    onAssigned: callbackOption("onAssigned", options.onAssigned),
    onRevoked: callbackOption("onRevoked", options.onRevoked),
    autoCommit: choiceOption("autoCommit", options.autoCommit, options.group !== undefined, [true, false]),
    commitIntervalMs: integerOption("commitIntervalMs", options.commitIntervalMs, 1000, 1),
    protocol: choiceOption("protocol", options.protocol, "auto", ["auto", "consumer", "classic"]),
    instanceId: nameOption("instanceId", options.instanceId),
    sessionTimeoutMs,
    heartbeatIntervalMs: integerOption(
      "heartbeatIntervalMs",
      options.heartbeatIntervalMs,
      usualHeartbeatMs,
      1,
      sessionTimeoutMs - 1,
    ),
    rebalanceTimeoutMs: integerOption("rebalanceTimeoutMs", options.rebalanceTimeoutMs, 60_000, 1),
    discoveryIntervalMs: integerOption("discoveryIntervalMs", options.discoveryIntervalMs, 10_000, 1),
    rack: nameOption("rack", options.rack),
    prefetchBytes: integerOption("prefetchBytes", options.prefetchBytes, 8 * MIB, KIB, GIB),
    partitionFetchBytes: integerOption("partitionFetchBytes", options.partitionFetchBytes, MIB, 1),
    minFetchBytes: integerOption("minFetchBytes", options.minFetchBytes, 1, 1),
    maxWaitMs: integerOption("maxWaitMs", options.maxWaitMs, 500, 1),
    maxBatchRecords: integerOption("maxBatchRecords", options.maxBatchRecords, 500, 1),
    maxDecompressedBytes: integerOption(
      "maxDecompressedBytes",
      options.maxDecompressedBytes,
      MAX_DECOMPRESSED_BYTES,
      1,
      GIB,
    ),
  };
  refuseUnknownOptions("A consumer", options, settings);
  for (const { from } of settings.partitions ?? []) if (from !== undefined) checkStart(from);
  refuseConflicts(options, settings);
  if (!setsSession) return settings;
  if (settings.protocol !== "consumer") return { ...settings, protocol: "classic" };
  throw invalidArgument('Under protocol "consumer" the broker sets the session timeout and the heartbeat interval.');
}

export function isMember({ group, topics }: ConsumerSettings): boolean {
  return group !== undefined && topics !== undefined;
}

function refuseConflicts(options: Options, settings: ConsumerSettings): void {
  if ((settings.topics === undefined) === (settings.partitions === undefined)) {
    throw invalidArgument('A consumer needs either topics or partitions, such as { topics: ["orders"] }.');
  }
  if (settings.autoCommit && settings.group === undefined) throw invalidArgument("autoCommit needs a group.");
  if (options.commitIntervalMs !== undefined && !settings.autoCommit) {
    throw invalidArgument("commitIntervalMs needs a group and autoCommit.");
  }
  if (isMember(settings)) {
    if (settings.stopAtEnd)
      throw invalidArgument("A member of a group can be given partitions at any time, so it cannot stopAtEnd.");
    return;
  }
  const idle = MEMBERS_ONLY.find((name) => options[name] !== undefined);
  if (idle !== undefined) throw invalidArgument(`${idle} is for a member of a group, which needs group and topics.`);
}

function nameOption(option: string, value: string | undefined): string | undefined {
  if (value === undefined || isName(value)) return value;
  throw invalidArgument(`${option} must be a string that is not empty.`);
}

function topicsOption(topics: Options["topics"]): Options["topics"] {
  if (topics === undefined || topics instanceof RegExp) return topics;
  if (Array.isArray(topics) && topics.length > 0 && topics.every(isName)) return [...new Set<string>(topics)];
  throw invalidArgument("topics must be an array of one or more names, or a RegExp.");
}

function deserializerOption(option: string, value: Deserializer<unknown> = bytes): Deserializer<unknown> {
  if (typeof value?.deserialize === "function") return value;
  throw invalidArgument(`${option} must be a deserializer, such as bytes, string or json().`);
}

function callbackOption<T>(option: string, value: T): T {
  if (value === undefined || typeof value === "function") return value;
  throw invalidArgument(`${option} must be a function.`);
}
