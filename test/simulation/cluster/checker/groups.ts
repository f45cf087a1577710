import type { Fates } from "./fates.ts";
import type { Commit, GroupRead, Report } from "./history.ts";

const NO_OFFSET = -1;

/** Judges one group's offsets. Only a final read must be fresh, since a deposed coordinator may not have heard yet. */
export function checkGroup(
  commits: readonly Commit[],
  reads: readonly GroupRead[],
  fates: Fates,
  report: Report,
): void {
  if (commits.length > 0 && !reads.some((read) => read.isFinal)) report("unread", "It has no final read");
  const owed = commits.findLast((commit) => commit.isAcknowledged && fates.isCommitted(commit));
  for (const { offsets, answeredAtMs, isFinal } of reads) {
    const [offset] = offsets;
    const commit = commits.find((it) => it.offset === offset);
    // A commit that got no answer may land at any time, even after later ones.
    const isFresh = !owed || commit === owed || (commit && !commit.isAcknowledged);
    if (offsets.some((other) => other !== offset)) {
      report("not-atomic", `Its offsets are ${offsets.join(" and ")}, which no one commit set`);
    } else if (!commit && offset !== NO_OFFSET) {
      report("invented", `It has offset ${offset}, which was never committed`);
    } else if (commit && !fates.mayBeShown(commit, answeredAtMs)) {
      report("uncommitted-read", `It had offset ${offset} while ${commit.transaction} was open or aborted`);
    } else if (isFinal && !isFresh) {
      report(owed.transaction ? "not-atomic" : "lost", `It has offset ${offset}, though ${owed.offset} was committed`);
    }
  }
}
