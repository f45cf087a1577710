import { Coordinator, type CoordinatorWorld } from "../coordination/coordinator.ts";
import type { Machine } from "../coordination/machine.ts";

export const OFFSETS_TOPIC = "__consumer_offsets";

export type Groups = Coordinator<never, Machine<never>>;

export function startGroups(world: CoordinatorWorld): Groups {
  const { config } = world;
  return new Coordinator<never, Machine<never>>(world, {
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
    create: () => ({ apply() {}, loaded() {}, unload() {} }),
    encode: (record) => record,
    decode: () => undefined,
  });
}
