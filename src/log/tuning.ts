import { KIB, MIB } from "../base/bytes.ts";

/** The sizes and times that shape the way to the disk. Simulations shrink them, to reach every case in a short run. */
export const TUNING = {
  journalFileBytes: 16 * MIB,
  /** Past this, checkpoints are not keeping up, and appends go straight to their segments. */
  maxJournalBytes: 2080 * MIB,
  /** From this size, one turn's appends to a log are worth a sync of their own, and are written only once. */
  ownSyncBytes: 256 * KIB,
  /** From this size, appends that need no sync are worth a write of their own. */
  ownWriteBytes: 8 * KIB,
  /** Up to this many logs in a turn, a write for each costs less than the journal would. */
  fewLogs: 8,
  /** Held bytes are worth a write from this size. */
  gatherBytes: 128 * KIB,
  /** A segment gets blocks ahead of its writes: this share of its size, if that is within these bounds. */
  aheadBytes: { least: 128 * KIB, share: 1 / 16, most: 8 * MIB },
  /** A segment with this much that only the journal makes durable is synced in the background. */
  writeBehindBytes: 2 * MIB,
  /** Held bytes are written, oldest first, to keep the arena near this. Each log gets enough to be worth a write. */
  arenaBytes: { least: 80 * MIB, perLog: 20 * KIB, most: 256 * MIB },
  checkpointPeriodMs: 30_000,
  /** Recovery reads at most about this much of the segments, however large the logs are. */
  checkpointAppendedBytes: 2080 * MIB,
  /** A checkpoint costs a sync per changed log, so the more of them there are, the longer the journal may grow. */
  checkpointJournalBytes: { least: 64 * MIB, perLog: 256 * KIB, most: 1024 * MIB },
  /** From this many changed logs, a start or a stop syncs the file system once in place of each of their files. */
  fileSystemSyncLogs: 64,
  /** After such a start, returning clients have the broker to themselves for this long. */
  recoveryCheckpointDelayMs: 3000,
  /** What a reserve holds beyond the writes that are owed. */
  leastReserveBytes: MIB,
  /** A move copies this much at a time, and hands over once little more than that is left. */
  moveChunkBytes: 512 * KIB,
  /** A remote segment is downloaded and checked in blocks, which end with the batch that reaches this size. */
  remoteBlockBytes: 960 * KIB,
  /** An upload that was given up may still land. It has by the next sweep for orphans, which comes this much later. */
  remoteSweepPeriodMs: 6 * 3_600_000,
};

export type Tuning = typeof TUNING;
