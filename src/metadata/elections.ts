import { Errors, Refusal } from "../protocol/errors.ts";
import type { MetadataImage } from "./image.ts";
import { type ElectionRules, PartitionChanges } from "./partition-changes.ts";
import { type TopicOutcomes, topicWith } from "./partition-requests.ts";
import { type Decision, NO_LEADER } from "./records.ts";
import type { Tally } from "./tally.ts";

const NOT_NEEDED = new Refusal(Errors.ELECTION_NOT_NEEDED, "The partition needs no such election.");
const NOT_IN_SYNC = new Refusal(
  Errors.PREFERRED_LEADER_NOT_AVAILABLE,
  "The preferred replica is not in sync, or its disk is full.",
);
const NONE_UP = new Refusal(Errors.ELIGIBLE_LEADERS_NOT_AVAILABLE, "None of the partition's replicas is online.");

/** The elections that an operator asks for. With null it is every partition, and those that need none are left out. */
export function decideElections(
  image: MetadataImage,
  rules: ElectionRules,
  kind: "preferred" | "unclean",
  asked: readonly { readonly topic: string; readonly partitions: readonly number[] }[] | null,
): Decision<{ topics: TopicOutcomes[]; tally: Tally }> {
  const changes = new PartitionChanges(image, rules);
  const elect = (name: string, partition: number): Refusal | undefined => {
    const topic = topicWith(image, name, partition);
    if (topic instanceof Refusal) return topic;
    const { replicas, leader } = topic.partitions[partition]!;
    if (kind === "unclean") {
      if (leader !== NO_LEADER) return NOT_NEEDED;
      return changes.change(topic, partition, { unclean: true }).leader === NO_LEADER ? NONE_UP : undefined;
    }
    const preferred = replicas[0]!;
    if (leader === preferred) return NOT_NEEDED;
    return changes.change(topic, partition, { leader: preferred }).leader === preferred ? undefined : NOT_IN_SYNC;
  };
  const wanted =
    asked ??
    Array.from(image.topicsByName, ([topic, { partitions }]) => ({ topic, partitions: [...partitions.keys()] }));
  const topics = wanted.map(({ topic: name, partitions }) => ({
    name,
    partitions: partitions
      .map((partition) => ({ partition, refusal: elect(name, partition) }))
      .filter(({ refusal }) => asked !== null || refusal !== NOT_NEEDED),
  }));
  const { records, result: tally } = changes.decision();
  return { records, result: { topics, tally } };
}
