import { commitOffsets } from "../groups/offsets/commit.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { TxnOffsetCommit } from "../protocol/messages/txn-offset-commit.ts";
import { serve } from "./handler.ts";
import { OffsetCommits } from "./offset-commits.ts";

/** The offsets stay pending until the transaction's marker reaches the group's partition. */
export const txnOffsetCommit = serve(
  TxnOffsetCommit,
  async (request, { groups, transactions, metadata }, { version }) => {
    const { groupId, producerId, producerEpoch } = request;
    const commits = new OffsetCommits(request.topics, version >= 6, metadata.image);
    if (groupId === "") return commits.response(Errors.INVALID_GROUP_ID);
    const shard = groups.shardFor(groupId);
    if (shard === undefined || commits.known.length === 0) return commits.response(Errors.NOT_COORDINATOR);
    // Even with verification off: these records would count at once, since no marker could name them.
    if (producerId < 0) return commits.response(Errors.INVALID_PRODUCER_ID_MAPPING);

    const pass = await transactions.gate.enterOffsets(request, version, shard.partition);
    const outcome = await groups.run(groupId, (machine) => {
      const error = groups.shardFor(groupId) === shard ? pass.check()?.error : Errors.NOT_COORDINATOR;
      if (error !== undefined) return { result: error };
      const decision = commitOffsets(machine, request, commits.known, {
        isTransactional: true,
        knowsEpochs: version >= 6,
      });
      return { ...decision, transaction: { producerId, producerEpoch } };
    });
    return commits.response(outcome instanceof Refusal ? outcome.error : outcome);
  },
);
