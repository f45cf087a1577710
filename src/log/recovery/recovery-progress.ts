import { MIB } from "../../base/bytes.ts";

/** How far a start has come, over all its data directories. */
export class RecoveryProgress {
  journalBytes = 0;
  replayedBytes = 0;
  logCount = 0;
  checkedLogCount = 0;

  /** A phrase for the operator, or undefined if there is nothing to recover or it has not begun. */
  describe(): string | undefined {
    if (this.logCount === 0) return undefined;
    const mib = (sizeBytes: number): number => Math.ceil(sizeBytes / MIB);
    const journal = `${mib(this.replayedBytes)} of ${mib(this.journalBytes)} MiB of journal replayed`;
    return `${journal}, ${this.checkedLogCount} of ${this.logCount} partitions checked`;
  }
}
