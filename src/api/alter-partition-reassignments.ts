import { decideReassignments } from "../metadata/reassignment.ts";
import { Refusal } from "../protocol/errors.ts";
import { AlterPartitionReassignments } from "../protocol/messages/alter-partition-reassignments.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

export const alterPartitionReassignments = serve(
  AlterPartitionReassignments,
  onCluster("alter", ({ error, errorMessage }, { topics }) => ({
    error,
    errorMessage,
    responses: topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, error, errorMessage })),
    })),
  })),
  async (request, services) => {
    const { metadata, config, host } = services;
    const { allowReplicationFactorChange } = request;
    const result = await metadata.tryChange((image) => decideReassignments(image, config, request));
    if (result instanceof Refusal) {
      return { allowReplicationFactorChange, error: result.error, errorMessage: result.errorMessage, responses: [] };
    }
    result.tally.report(host.logger, "An operator asked for reassignments.");
    const responses = result.topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partition, refusal }) => ({
        partitionIndex: partition,
        error: refusal?.error,
        errorMessage: refusal?.errorMessage,
      })),
    }));
    return { allowReplicationFactorChange, responses };
  },
);
