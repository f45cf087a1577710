import { OFFSETS_TOPIC, TRANSACTION_TOPIC } from "../../../../src/metadata/topic-names.ts";
import { Errors } from "../../../../src/protocol/errors.ts";
import { AlterPartitionReassignments } from "../../../../src/protocol/messages/alter-partition-reassignments.ts";
import { DeleteRecords } from "../../../../src/protocol/messages/delete-records.ts";
import { ElectLeaders } from "../../../../src/protocol/messages/elect-leaders.ts";
import { buildBatch } from "../../../../src/protocol/records/build.ts";
import { ACKS_ALL, createTopic, deleteTopic, produce } from "../../workload/requests.ts";
import type { Plan } from "../plan.ts";
import type { Router } from "./router.ts";

const REPLICAS = 3;
const PREFERRED = 0;

/** A store that is closing under a request. */
const STOPPING = [Errors.KAFKA_STORAGE_ERROR];

/** Creates the topic, and offers its partitions to the clients. */
export async function addTopic(router: Router, { name, kind, partitionCount, settings }: Plan["topics"][number]) {
  const { places, history } = router.stage;
  const id = await create(router, name, (client) => createTopic(client, name, partitionCount, settings, REPLICAS));
  for (let index = 0; index < partitionCount; index++) {
    places.push({
      topic: { id, name },
      index,
      kind,
      mostValueBytes: Number(settings["internal.segment.bytes"]) / 4,
      name: `${name}-${index}`,
    });
    history.allowances[`${name}-${index}`] = {
      isCompacted: kind === "compacted",
      isLossy: kind === "lossy",
      trimmedUpTo: "retention.ms" in settings || "retention.bytes" in settings ? Number.MAX_SAFE_INTEGER : 0,
    };
  }
}

async function create(router: Router, name: string, ask): Promise<string> {
  for (;;) {
    const { error } = await router.toAny(ask);
    await router.digest(`Creating ${name}`, error, [
      Errors.TOPIC_ALREADY_EXISTS,
      Errors.INVALID_REPLICATION_FACTOR,
      ...STOPPING,
    ]);
    if (error === Errors.NONE || error === Errors.TOPIC_ALREADY_EXISTS) break;
  }
  return (await router.persist(`Describing ${name}`, () => router.describe(name))).topicId;
}

/** What an operator does while the faults go on. */
export async function runAdmin(router: Router): Promise<void> {
  const { stage, random } = router;
  const { brokerCount, produceTimeoutMs: timeoutMs } = stage.plan;
  const laterTopics = [...stage.plan.laterTopics];

  const anyPartition = () => {
    const { topic, index } = stage.pickPlace(random);
    const internal = random.pick([OFFSETS_TOPIC, TRANSACTION_TOPIC]);
    return random.chance(0.3) ? { name: internal, index: 0 } : { name: topic.name, index };
  };

  const reassign = async () => {
    const { name, index } = anyPartition();
    const nodeIds = random.shuffled(Array.from({ length: brokerCount }, (_, index) => index + 1));
    // Fewer copies could not survive a wipe.
    const count =
      stage.plan.faults.includes("wipe") || stage.plan.durability !== "disk" ? REPLICAS : random.pick([2, 3, 3]);
    const replicas = random.chance(0.15) ? null : nodeIds.slice(0, count);
    const request = { timeoutMs, topics: [{ name, partitions: [{ partitionIndex: index, replicas }] }] };
    const what = `Reassigning ${name}-${index} to ${replicas?.join() ?? "where it was"}`;
    router.note(what);
    const { error } = await router.toAny(async (client) => {
      const reply = await client.call(AlterPartitionReassignments, 0, request);
      return reply.error ? reply : reply.responses[0]!.partitions[0]!;
    });
    await router.digest(what, error, [
      Errors.NO_REASSIGNMENT_IN_PROGRESS,
      Errors.INVALID_REPLICA_ASSIGNMENT,
      ...STOPPING,
    ]);
  };

  const elect = async () => {
    router.note("Electing the preferred leaders");
    const request = { electionType: PREFERRED, topicPartitions: null, timeoutMs };
    const { error } = await router.toAny((client) => client.call(ElectLeaders, 2, request));
    await router.digest("Electing", error, STOPPING);
  };

  const trim = async () => {
    const place = stage.places.find(({ kind }) => kind === "trimmed");
    if (!place) return;
    const acknowledged = stage.history.sends.filter((it) => it.partition === place.name && it.offset !== undefined);
    const offset = random.pick(acknowledged.slice(-4))?.offset ?? 0;
    const allowance = stage.history.allowances[place.name]!;
    allowance.trimmedUpTo = Math.max(allowance.trimmedUpTo!, offset);
    const topics = [{ name: place.topic.name, partitions: [{ partitionIndex: place.index, offset }] }];
    const what = `Deleting ${place.name} before ${offset}`;
    router.note(what);
    const { error } = await router.toPartition(
      place,
      async (client) => (await client.call(DeleteRecords, 2, { topics, timeoutMs })).topics[0]!.partitions[0]!,
    );
    await router.digest(what, error, [Errors.OFFSET_OUT_OF_RANGE]);
  };

  const grow = async () => {
    const topic = laterTopics.pop();
    if (topic) await addTopic(router, topic);
  };

  /** The history knows nothing of this topic. Its logs must come and go without an error. */
  const churn = async () => {
    const name = "scratch";
    const created = await router.toAny((client) => createTopic(client, name, 1, stage.plan.scratchSettings, REPLICAS));
    await router.digest(`Creating ${name}`, created.error, [
      Errors.TOPIC_ALREADY_EXISTS,
      Errors.INVALID_REPLICATION_FACTOR,
      ...STOPPING,
    ]);
    if (created.error === Errors.NONE) {
      const partition = { topic: { name, id: created.topicId }, index: 0 };
      const batch = { partition, bytes: buildBatch([{ value: name }]) };
      const { error } = await router.toPartition(
        partition,
        async (client) => (await produce(client, ACKS_ALL, [batch], timeoutMs))[0]!,
      );
      await router.digest(`Writing to ${name}`, error);
    }
    await stage.rest(random);
    await router.digest(
      `Deleting ${name}`,
      (await router.toAny((client) => deleteTopic(client, name))).error,
      STOPPING,
    );
  };

  for (await stage.rest(random); !stage.isHealed; await stage.rest(random)) {
    await random.pick([reassign, reassign, reassign, elect, elect, trim, trim, grow, churn])();
  }
}
