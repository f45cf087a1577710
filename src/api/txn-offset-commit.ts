import { commitOffsets } from "../groups/offsets/commit.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { TxnOffsetCommit } from "../protocol/messages/txn-offset-commit.ts";
import { NOT_IN_TRANSACTION } from "../transactions/pass.ts";
import { serve } from "./handler.ts";
import { OffsetCommits, refuseCommits } from "./offset-commits.ts";

/** The offsets stay pending until the transaction's marker reaches the group's partition. */
export const txnOffsetCommit = serve(
  TxnOffsetCommit,
  {
    requires: {
      "write transactional-id": (request) => request.transactionalId,
      "read group": (request) => request.groupId,
    },
    refuse: refuseCommits,
    judges: ["read topic"],
  },
  async (request, { groups, transactions, metadata }, { version }, access) => {
    const { groupId, producerId, producerEpoch } = request;
    const commits = new OffsetCommits(request.topics, version >= 6, metadata.image, access);
    if (groupId === "") return commits.response(Errors.INVALID_GROUP_ID);
    const shard = groups.shardFor(groupId);
    if (shard === undefined || commits.known.length === 0) return commits.response(Errors.NOT_COORDINATOR);
    // Even with verification off: these records would count at once, since no marker could name them.
    if (producerId < 0) return commits.response(Errors.INVALID_PRODUCER_ID_MAPPING);

    const pass = await transactions.gate.enterOffsets(request, version, shard.partition);
    const outcome = await groups.run(groupId, (machine) => {
      if (groups.shardFor(groupId) !== shard) return { result: Errors.NOT_COORDINATOR };
      const refusal = pass.check();
      // KIP-890: from version 4 a client can abort and go on, where the older error is fatal to it.
      if (refusal === NOT_IN_TRANSACTION && version >= 4) return { result: Errors.TRANSACTION_ABORTABLE };
      if (refusal !== undefined) return { result: refusal.error };
      const decision = commitOffsets(machine, request, commits.known, {
        isTransactional: true,
        knowsEpochs: version >= 6,
      });
      return { ...decision, transaction: { producerId, producerEpoch } };
    });
    return commits.response(outcome instanceof Refusal ? outcome.error : outcome);
  },
);
