import { Errors } from "../../../../src/protocol/errors.ts";
import { OffsetCommit } from "../../../../src/protocol/messages/offset-commit.ts";
import { OffsetFetch } from "../../../../src/protocol/messages/offset-fetch.ts";
import type { Commit } from "../checker/history.ts";
import { FIRST_TOPIC } from "../plan.ts";
import { GROUP, type Router } from "./router.ts";

/** The partitions of the first topic for which every group commits. */
export const COMMITTED_INDEXES = [0, 1];

/** Notes a client's next commit. It moves on to a new group often, so that a later commit seldom hides a lost one. */
export function newCommit(router: Router, transaction?: string): Commit {
  const { commits } = router.stage.history;
  const last = commits.findLast(({ group }) => group.startsWith(`${router.name}/`));
  const group = last && router.random.chance(0.5) ? last.group : `${router.name}/g${commits.length}`;
  const commit = { group, offset: commits.length, transaction };
  commits.push(commit);
  return commit;
}

export function readGroup(router: Router, group: string, isFinal: boolean) {
  const { stage } = router;
  const topics = [{ name: FIRST_TOPIC, partitionIndexes: COMMITTED_INDEXES }];
  return router.toCoordinator(GROUP, group, async (client, nodeId) => {
    const reply = await client.call(OffsetFetch, 7, { groupId: group, topics, requireStable: isFinal });
    const partitions = reply.topics[0]?.partitions ?? [];
    const error = reply.error || (partitions.find((it) => it.error)?.error ?? Errors.NONE);
    if (error !== Errors.NONE) return { error };
    const offsets = partitions.map(({ committedOffset }) => committedOffset);
    router.note(`${group} has ${offsets.join()} on ${nodeId}`);
    stage.history.groupReads.push({ group, offsets, answeredAtMs: stage.nowMs, isFinal });
    return { error };
  });
}

/** Commits offsets outside transactions, and reads those of all the clients. */
export async function runCommitter(router: Router): Promise<void> {
  const { stage, random } = router;
  for (let isDone = false; !isDone;) {
    await stage.rest(random);
    const recent = stage.history.commits.at(-random.integer(1, 2));
    if (recent && random.chance(0.4)) {
      await router.digest(`Reading ${recent.group}`, (await readGroup(router, recent.group, false)).error);
      continue;
    }
    const commit = newCommit(router);
    const { group: groupId, offset: committedOffset } = commit;
    const partitions = COMMITTED_INDEXES.map((partitionIndex) => ({
      partitionIndex,
      committedOffset,
      committedMetadata: "",
    }));
    const request = { groupId, memberId: "", topics: [{ name: FIRST_TOPIC, partitions }] };
    const { error } = await router.toCoordinator(GROUP, groupId, async (client) => {
      const results = (await client.call(OffsetCommit, 8, request)).topics[0]!.partitions;
      return results.find((it) => it.error) ?? results[0]!;
    });
    commit.isAcknowledged = error === Errors.NONE;
    if (commit.isAcknowledged) router.note(`${groupId} committed ${committedOffset}`);
    isDone = commit.isAcknowledged && stage.isHealed;
    await router.digest(`Committing ${committedOffset} for ${groupId}`, error);
  }
}
