import { commitOffsets } from "../groups/offsets/commit.ts";
import { Errors } from "../protocol/errors.ts";
import { OffsetCommit } from "../protocol/messages/offset-commit.ts";
import type { Handler } from "./handler.ts";
import { OffsetCommits, refuseCommits } from "./offset-commits.ts";

/** A connection's commits are decided in order, and those sent back to back share a sync. */
export const offsetCommit: Handler<typeof OffsetCommit, "read topic"> = {
  api: OffsetCommit,
  permission: {
    requires: { "read group": (request) => request.groupId },
    refuse: refuseCommits,
    judges: ["read topic"],
  },
  overlaps: true,
  start(request, { groups, metadata }, exchange, access) {
    const commits = new OffsetCommits(request.topics, exchange.version >= 10, metadata.image, access);
    const shard = groups.shardFor(request.groupId);
    if (shard === undefined || commits.known.length === 0)
      return exchange.respond(commits.response(Errors.NOT_COORDINATOR));
    const mode = { isTransactional: false, knowsEpochs: exchange.version >= 9 };
    shard.run(
      (machine) => commitOffsets(machine, request, commits.known, mode),
      (error, result) => exchange.respond(commits.response(error || result!)),
    );
  },
};
