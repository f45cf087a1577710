import { partitionFor } from "../coordination/coordinator.ts";
import { OFFSETS_TOPIC } from "../groups/groups.ts";
import { AddOffsetsToTxn } from "../protocol/messages/add-offsets-to-txn.ts";
import { partitionSetOf } from "../transactions/partition-set.ts";
import { fencingFor } from "./fencing.ts";
import { serve } from "./handler.ts";

export const addOffsetsToTxn = serve(
  AddOffsetsToTxn,
  {
    requires: {
      "write transactional-id": (request) => request.transactionalId,
      "read group": (request) => request.groupId,
    },
    refuse: ({ error }) => ({ error }),
  },
  async (request, { transactions, metadata, config }, caller) => {
    // The topic may be made only by the FindCoordinator request that comes next.
    const count = metadata.image.topicsByName.get(OFFSETS_TOPIC)?.partitions.length;
    const index = partitionFor(request.groupId, count ?? config.broker["offsets.topic.num.partitions"]);
    const partitions = partitionSetOf([{ name: OFFSETS_TOPIC, partitions: [index] }]);
    const { error } = await transactions.addPartitions(request, partitions, 0);
    return { error: fencingFor(error, caller.version >= 2) };
  },
);
