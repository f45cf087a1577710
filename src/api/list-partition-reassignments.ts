import type { MetadataImage } from "../metadata/image.ts";
import { isReassigning } from "../metadata/transition.ts";
import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import { Refusal } from "../protocol/errors.ts";
import { ListPartitionReassignments } from "../protocol/messages/list-partition-reassignments.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

type Asked = RequestOf<typeof ListPartitionReassignments>["topics"];
type Topics = ResponseOf<typeof ListPartitionReassignments>["topics"];

/** It reads what the store has now: a tool takes an empty list for the end of a move that it began at another broker. */
export const listPartitionReassignments = serve(
  ListPartitionReassignments,
  { ...onCluster("describe", refuse), judges: ["describe topic"] },
  async (request, { metadata }, _, access) => {
    const result = await metadata.tryChange((image) => ({ records: [], result: underWay(image, request.topics) }));
    return result instanceof Refusal
      ? refuse(result)
      : { topics: result.filter(({ name }) => access.holds("describe topic", name)) };
  },
);

function refuse({ error, errorMessage }: Refusal): ResponseOf<typeof ListPartitionReassignments> {
  return { error, errorMessage, topics: [] };
}

/** Null asks for every topic. What does not exist is left out. */
function underWay({ topicsByName }: MetadataImage, asked: Asked): Topics {
  const wanted =
    asked ?? Array.from(topicsByName, ([name, { partitions }]) => ({ name, partitionIndexes: [...partitions.keys()] }));
  return wanted.flatMap(({ name, partitionIndexes }) => {
    const states = topicsByName.get(name)?.partitions ?? [];
    const partitions = partitionIndexes
      .filter((index) => states[index] !== undefined && isReassigning(states[index]))
      .map((partitionIndex) => {
        const { replicas, adding, removing } = states[partitionIndex]!;
        return { partitionIndex, replicas, addingReplicas: adding, removingReplicas: removing };
      });
    return partitions.length === 0 ? [] : { name, partitions };
  });
}
