import { pacer } from "../base/clock.ts";
import { lastSequenceOf, type Producers } from "../log/producers.ts";
import { checkTopicName } from "../metadata/topic-names.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { DescribeProducers } from "../protocol/messages/describe-producers.ts";
import { check } from "../security/acl/access.ts";
import { listTopics, partitionSetOf } from "../transactions/partition-set.ts";
import { serve } from "./handler.ts";

type Described = ResponseOf<typeof DescribeProducers>["topics"][number]["partitions"][number];

const UNKNOWN = new Refusal(Errors.UNKNOWN_TOPIC_OR_PARTITION, "There is no such partition.");

export const describeProducers = serve(
  DescribeProducers,
  { judges: ["read topic"] },
  async (request, { replicas, host }, _, access) => {
    const pace = pacer(host.clock);
    // Each partition is described once, however often it is named: its answer can be long.
    const asked = partitionSetOf(
      request.topics.map(({ name, partitionIndexes }) => ({ name, partitions: partitionIndexes })),
    );
    const topics = [];
    for (const { name, partitions: indexes } of listTopics(asked)) {
      const refusal = checkTopicName(name) ?? check(access, "read topic", name);
      const partitions = indexes.map((partitionIndex): Described => ({ partitionIndex, activeProducers: [] }));
      for (const described of partitions) {
        // Followers answer too: `kafka-transactions find-hanging` asks one broker about all of its replicas.
        const partition = refusal?.error ?? replicas.replica(replicas.topic(name), described.partitionIndex);
        if (typeof partition === "number") described.error = partition;
        else described.activeProducers = describe(partition.log.producers);
        described.errorMessage = (described.error === UNKNOWN.error ? UNKNOWN : refusal)?.errorMessage;
        await pace();
      }
      topics.push({ name, partitions });
    }
    return { topics };
  },
);

function describe(producers: Producers): Described["activeProducers"] {
  return producers.all().map(({ id, epoch, batches, lastTimestampMs, coordinatorEpoch }) => ({
    producerId: id,
    producerEpoch: epoch,
    lastSequence: batches.length === 0 ? -1 : lastSequenceOf(batches.at(-1)!),
    lastTimestamp: lastTimestampMs,
    coordinatorEpoch,
    currentTxnStartOffset: producers.transactions?.of(id)?.firstOffset ?? -1,
  }));
}
