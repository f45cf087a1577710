import type { MetadataImage } from "./image.ts";
import { type GrowthRules, growInternalTopics } from "./internal-growth.ts";
import { PartitionChanges } from "./partition-changes.ts";
import type { BrokerImage, BrokerState, Decision } from "./records.ts";
import type { Tally } from "./tally.ts";

/** Puts brokers in a state, and in the same append every partition in the state that follows from it. */
export function moveBrokers(
  image: MetadataImage,
  rules: GrowthRules,
  brokers: readonly BrokerImage[],
  state: Exclude<BrokerState, "starting">,
): Decision<Tally> {
  const changes = new PartitionChanges(
    image,
    rules,
    brokers.map((broker) => ({ ...broker, state })),
  );
  if (state === "serving") growInternalTopics(image, rules, changes);
  return changes.sweep(image.topicsById.values()).decision();
}
