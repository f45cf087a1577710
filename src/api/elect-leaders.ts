import { decideElections } from "../metadata/elections.ts";
import type { TopicOutcomes } from "../metadata/partition-requests.ts";
import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { ElectionType, ElectLeaders } from "../protocol/messages/elect-leaders.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

const KINDS = new Map<number, "preferred" | "unclean">([
  [ElectionType.PREFERRED, "preferred"],
  [ElectionType.UNCLEAN, "unclean"],
]);

export const electLeaders = serve(
  ElectLeaders,
  onCluster("alter", refuse),
  async ({ electionType, topicPartitions }, { metadata, config, host }) => {
    const kind = KINDS.get(electionType);
    const result =
      kind === undefined
        ? new Refusal(Errors.INVALID_REQUEST, `There is no election type ${electionType}.`)
        : await metadata.tryChange((image) => decideElections(image, config, kind, topicPartitions));
    if (result instanceof Refusal) return refuse(result, { topicPartitions });
    result.tally.report(host.logger, `An operator asked for ${kind} elections.`);
    return { replicaElectionResults: result.topics.map(describe) };
  },
);

function refuse(
  refusal: Refusal,
  { topicPartitions }: Pick<RequestOf<typeof ElectLeaders>, "topicPartitions">,
): ResponseOf<typeof ElectLeaders> {
  const refused = (topicPartitions ?? []).map(({ topic: name, partitions }) => ({
    name,
    partitions: partitions.map((partition) => ({ partition, refusal })),
  }));
  return { error: refusal.error, replicaElectionResults: refused.map(describe) };
}

function describe({
  name,
  partitions,
}: TopicOutcomes): ResponseOf<typeof ElectLeaders>["replicaElectionResults"][number] {
  return {
    topic: name,
    partitionResult: partitions.map(({ partition, refusal }) => ({
      partitionId: partition,
      error: refusal?.error,
      errorMessage: refusal?.errorMessage,
    })),
  };
}
