// What partitions' leaders are asked.
import { Errors } from "../../protocol/errors.ts";
import { DeleteRecords } from "../../protocol/messages/delete-records.ts";
import { ListOffsets, OffsetQuery } from "../../protocol/messages/list-offsets.ts";
import type { Cluster } from "../cluster.ts";
import { brokerError, check } from "../errors.ts";
import { choiceOption } from "../settings.ts";
import { askEach, type CallOptions, demand, type Inquiry, workTimeoutMs } from "./asking.ts";
import { byTopic, flatten, keyOf, type TopicPartition, wholeNumber } from "./partitions.ts";

export interface PartitionOffset extends TopicPartition {
  readonly offset: number;
}

/** A time stands for the first record from then on, or the end if there is none. */
export type OffsetTarget = "earliest" | "latest" | { readonly timestampMs: number };

export interface ListOffsetsOptions extends CallOptions {
  /** With "committed", the end is where the first open transaction begins. By default, "uncommitted". */
  readonly isolation?: "committed" | "uncommitted";
}

function toLeaders(cluster: Cluster): Pick<Inquiry<TopicPartition, never, never>, "keyOf" | "prepare" | "route"> {
  return {
    keyOf,
    prepare: (items) => cluster.refresh(items.map(({ topic }) => topic)),
    route(item) {
      const layout = cluster.metadata.topic(item.topic);
      const leaderId = layout?.leaders[item.partition]?.leaderId;
      const error = layout?.error || (leaderId === undefined ? Errors.UNKNOWN_TOPIC_OR_PARTITION : Errors.NONE);
      demand({ error }, `Partition ${keyOf(item)} cannot be used`);
      if (leaderId! < 0) throw brokerError(Errors.LEADER_NOT_AVAILABLE, `Partition ${keyOf(item)} has no leader`);
      return leaderId!;
    },
  };
}

export async function listOffsets(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  target: OffsetTarget,
  options: ListOffsetsOptions,
): Promise<PartitionOffset[]> {
  const isolationLevel = Number(
    choiceOption("isolation", options.isolation, "uncommitted", ["committed", "uncommitted"]) === "committed",
  );
  const lookUp = (timestamp: number): Promise<PartitionOffset[]> =>
    askEach(cluster, partitions, options, {
      ...toLeaders(cluster),
      async ask(nodeId, part) {
        const topics = byTopic(part, ({ partition }) => ({ partitionIndex: partition, timestamp }));
        const body = { replicaId: -1, isolationLevel, topics, timeoutMs: workTimeoutMs(cluster) };
        return flatten((await cluster.call(nodeId, ListOffsets, body)).topics).map((it) => [keyOf(it), it] as const);
      },
      read({ error, topic, partition, offset }, item) {
        check(error, `No offset was found in ${keyOf(item)}`);
        return { topic, partition, offset };
      },
    });
  if (typeof target !== "object") {
    const isLatest = choiceOption("The target", target, "latest", ["earliest", "latest"]) === "latest";
    return lookUp(isLatest ? OffsetQuery.LATEST : OffsetQuery.EARLIEST);
  }
  const timestampMs = wholeNumber("timestampMs", target.timestampMs, Number.MAX_SAFE_INTEGER);
  // The ends come first, so that a record written between the two requests is not passed over.
  const ends = await lookUp(OffsetQuery.LATEST);
  return (await lookUp(timestampMs)).map((found, at) => (found.offset < 0 ? ends[at]! : found));
}

export function deleteRecords(
  cluster: Cluster,
  before: readonly PartitionOffset[],
  options: CallOptions,
): Promise<PartitionOffset[]> {
  return askEach(cluster, before, options, {
    ...toLeaders(cluster),
    async ask(nodeId, part: PartitionOffset[]) {
      const topics = byTopic(part, (it) => ({ partitionIndex: it.partition, offset: offsetOf(it) }));
      const response = await cluster.call(nodeId, DeleteRecords, { topics, timeoutMs: workTimeoutMs(cluster) });
      return flatten(response.topics).map((it) => [keyOf(it), it] as const);
    },
    read({ error, topic, partition, lowWatermark }, item) {
      check(error, `No records were deleted from ${keyOf(item)}`);
      return { topic, partition, offset: lowWatermark };
    },
  });
}

export function offsetOf({ offset }: PartitionOffset): number {
  return wholeNumber("offset", offset, Number.MAX_SAFE_INTEGER);
}
