import { randomUuid } from "../base/uuid.ts";
import { NO_SETTINGS } from "../config/layers.ts";
import { Coordinator, type CoordinatorWorld } from "../coordination/coordinator.ts";
import { OFFSETS_TOPIC } from "../metadata/topic-names.ts";
import { decodeRecord, encodeRecord } from "./encoding.ts";
import { GroupMachine } from "./machine.ts";
import type { GroupRecord } from "./records.ts";
import { sweepDeletedTopics } from "./removal.ts";
import type { Surroundings } from "./world.ts";

export { OFFSETS_TOPIC };

export type Groups = Coordinator<GroupRecord, GroupMachine>;

/** Runs a group machine on each partition of __consumer_offsets that this broker leads. */
export function startGroups(world: CoordinatorWorld & Pick<Surroundings, "authorizer">): Groups {
  const { host, config, metadata } = world;
  const { image } = metadata;
  let topicsVersion = 0;
  const surroundings: Surroundings = {
    image,
    authorizer: world.authorizer,
    logger: host.logger,
    settings: () => config.broker,
    topicsVersion: () => topicsVersion,
    maxBatchBytes: () =>
      config.topic(image.topicsByName.get(OFFSETS_TOPIC)?.configs ?? NO_SETTINGS)["max.message.bytes"],
    elapsedMs: () => host.clock.elapsedMs(),
    newId: () => randomUuid(host),
  };
  const groups = new Coordinator<GroupRecord, GroupMachine>(world, {
    topic: OFFSETS_TOPIC,
    topicShape: () => ({
      partitions: config.broker["offsets.topic.num.partitions"],
      replicationFactor: config.broker["offsets.topic.replication.factor"],
      configs: new Map([
        ["cleanup.policy", "compact"],
        ["compression.type", "producer"],
        ["segment.bytes", String(config.broker["offsets.topic.segment.bytes"])],
      ]),
    }),
    commitTimeoutMs: () => config.broker["offsets.commit.timeout.ms"],
    create: (context) => new GroupMachine(surroundings, context),
    isTombstone: ({ value }) => value === null,
    encode: encodeRecord,
    decode: decodeRecord,
  });

  let { partitionCount } = image;
  metadata.subscribe(({ topicIds }) => {
    const hasDeleted = [...topicIds].some((id) => !image.topicsById.has(id));
    if (hasDeleted || partitionCount !== image.partitionCount) topicsVersion++;
    partitionCount = image.partitionCount;
    if (hasDeleted) void groups.runOnAll((machine) => ({ result: sweepDeletedTopics(machine) }));
  });
  return groups;
}
