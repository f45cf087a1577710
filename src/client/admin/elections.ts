import { Errors } from "../../protocol/errors.ts";
import { ElectionType, ElectLeaders } from "../../protocol/messages/elect-leaders.ts";
import type { Cluster } from "../cluster.ts";
import { choiceOption } from "../settings.ts";
import { askEach, type CallOptions, demand, workTimeoutMs } from "./asking.ts";
import { byTopic, keyOf, type TopicPartition } from "./partitions.ts";
import { describeTopics } from "./topics.ts";

/** An unclean election gives a partition with no leader to any replica that is up, and can lose records. */
export type ElectionKind = "preferred" | "unclean";

export interface Election extends TopicPartition {
  readonly outcome: "elected" | "not-needed" | "no-candidate";
}

const OUTCOMES: Readonly<Record<number, Election["outcome"]>> = {
  [Errors.NONE]: "elected",
  [Errors.ELECTION_NOT_NEEDED]: "not-needed",
  [Errors.PREFERRED_LEADER_NOT_AVAILABLE]: "no-candidate",
  [Errors.ELIGIBLE_LEADERS_NOT_AVAILABLE]: "no-candidate",
};

export async function electLeaders(
  cluster: Cluster,
  kind: ElectionKind,
  partitions: readonly TopicPartition[] | undefined,
  options: CallOptions,
): Promise<Election[]> {
  const isUnclean = choiceOption("The kind of election", kind, "preferred", ["preferred", "unclean"]) === "unclean";
  partitions ??= (await describeTopics(cluster, undefined, options))
    .flatMap((topic) => topic.partitions)
    .filter(({ leader, replicas }) => (isUnclean ? leader === null : leader !== replicas[0]));
  return askEach(cluster, partitions, options, {
    keyOf,
    async ask(target, part) {
      const body = {
        electionType: isUnclean ? ElectionType.UNCLEAN : ElectionType.PREFERRED,
        topicPartitions: byTopic(part, (it) => it.partition).map((it) => ({ ...it, topic: it.name })),
        timeoutMs: workTimeoutMs(cluster),
      };
      const response = await cluster.call(target, ElectLeaders, body, { minVersion: 1 });
      demand(response, "No leaders were elected");
      return response.replicaElectionResults.flatMap(({ topic, partitionResult }) =>
        partitionResult.map((it) => [keyOf({ topic, partition: it.partitionId }), it] as const),
      );
    },
    read(answer, { topic, partition }) {
      const outcome = OUTCOMES[answer.error];
      if (outcome === undefined) demand(answer, `No leader was elected for ${keyOf({ topic, partition })}`);
      return { topic, partition, outcome: outcome! };
    },
  });
}
