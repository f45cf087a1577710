import { MIB } from "../../../src/base/bytes.ts";
import type { Settings } from "../workload/requests.ts";
import type { Random } from "../world/random.ts";
import { BUCKET_FAULTS } from "./faults/buckets.ts";
import type { FaultName } from "./faults/faults.ts";
import type { Plan } from "./plan.ts";

export const BUCKET = "tier";

/** Gives every topic that can have it tiering, with so little kept locally that most reads go to the store. */
export function tiered(plan: Plan, random: Random): Plan {
  const tiering = (): Settings => ({
    "remote.storage.enable": "true",
    ...random.pick<Settings>([
      { "local.retention.bytes": 0 },
      { "local.retention.bytes": 1 },
      { "local.retention.ms": 200 },
    ]),
  });
  const withTiering = (topic: Plan["topics"][number]) =>
    topic.kind === "compacted"
      ? topic
      : { ...topic, settings: { ...topic.settings, "internal.segment.bytes": 1024, ...tiering() } };
  return {
    ...plan,
    isTiered: true,
    topics: plan.topics.map(withTiering),
    laterTopics: plan.laterTopics.map(withTiering),
    scratchSettings: { ...tiering(), "local.retention.bytes": 0 },
    faults: [...plan.faults, ...(Object.keys(BUCKET_FAULTS) as FaultName[]), "strikeUploader"],
    faultCount: plan.faultCount + 2,
    tuning: { ...plan.tuning, remoteBlockBytes: random.pick([1, 300, MIB]), remoteSweepPeriodMs: 2 * plan.leaseMs },
    config: {
      ...plan.config,
      "remote.log.storage.url": `s3://${BUCKET}`,
      "remote.log.manager.task.interval.ms": random.pick([0.05, 0.3]) * plan.leaseMs,
      "remote.log.reader.cache.bytes": MIB,
      "remote.fetch.max.wait.ms": 100,
    },
  };
}
