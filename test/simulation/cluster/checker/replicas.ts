import type { Allowance, Copy, Latest, Report } from "./history.ts";

/** Each replica trims and compacts at its own pace, so a record may be missing from one for those reasons alone. */
export function checkCopies(copies: readonly Copy[], { isCompacted }: Allowance, report: Report): void {
  for (const copy of copies) {
    const digests = new Map(copy.digests);
    for (const other of copies) {
      const difference = other.digests.find(([offset, digest]) =>
        digests.has(offset) ? digests.get(offset) !== digest : !isCompacted && offset >= copy.startOffset,
      );
      if (!difference) continue;
      const [offset, digest] = difference;
      const ours = digests.get(offset) ?? "nothing";
      return report(
        "replicas-differ",
        `At ${offset}, broker ${copy.nodeId} has ${ours} and ${other.nodeId} has ${digest}`,
      );
    }
  }
}

/** KIP-207. A deposed leader that has not heard yet may give an old answer, but only under its old epoch (KIP-320). */
export function checkLatest(latests: readonly Latest[], report: Report): void {
  for (const later of latests) {
    const earlier = latests.find(
      (it) =>
        it.offset > later.offset &&
        it.answeredAtMs < later.askedAtMs &&
        it.leaderEpoch <= later.leaderEpoch &&
        (it.isCommittedOnly || !later.isCommittedOnly),
    );
    if (!earlier) continue;
    const [before, after] = [earlier, later].map(({ offset, leaderEpoch }) => `${offset} in epoch ${leaderEpoch}`);
    return report("latest-went-back", `The latest offset was ${before}, and then ${after}`);
  }
}
