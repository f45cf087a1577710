import { KIB, MIB } from "../../../src/base/bytes.ts";
import { TUNING, type Tuning } from "../../../src/log/tuning.ts";
import type { Random } from "../world/random.ts";
import type { Settings } from "./requests.ts";

const MAX_OPEN_FILES = 8;

export type Plan = ReturnType<typeof randomPlan>;

/** Sizes and times so small that a few requests wrap the journal and set off checkpoints. */
export function smallTuning(random: Random): Tuning {
  const journalBytes = random.pick([2, 16, 256]) * KIB;
  return {
    ...TUNING,
    journalFileBytes: random.pick([1, 8, 64]) * KIB,
    maxJournalBytes: random.pick([8 * KIB, MIB, MIB, MIB]),
    ownSyncBytes: 6 * KIB,
    ownWriteBytes: 2 * KIB,
    fewLogs: random.pick([0, 1, 8]),
    arenaBytes: random.pick([{ least: MIB, perLog: 0, most: MIB }, TUNING.arenaBytes]),
    checkpointPeriodMs: random.pick([3, 30, 300, TUNING.checkpointPeriodMs]),
    checkpointAppendedBytes: random.pick([32 * KIB, 4 * MIB]),
    checkpointJournalBytes: { least: journalBytes, perLog: 0, most: journalBytes },
  };
}

/** The shape of one story. Each seed leaves some features out, so that the others are not drowned by them. */
export function randomPlan(random: Random, size: "small" | "large") {
  const isLarge = size === "large";
  const isShipped = isLarge && random.chance(0.08);
  const tuning = isShipped ? TUNING : smallTuning(random);
  const largeBytes = tuning.ownSyncBytes;
  return {
    tuning,
    config: { "log.max.open.files": MAX_OPEN_FILES },
    drive: { slowestCallMs: random.pick([0.1, 2, 20]), stallChance: random.pick([0, 0.02, 0.1]) },
    /** The directories between which partitions are moved, if there are several. */
    dataDirs: [] as string[],
    topicNames: ["a", "b", "c"].slice(0, random.integer(1, isLarge ? 3 : 2)),
    mostPartitions: isLarge ? random.pick([1, 3, 12]) : 2,
    /** One entry for each producer. */
    idempotent: isLarge ? [true, false, random.chance(0.5)] : [true, false],
    /** Of each client in each shift. */
    requests: isLarge ? random.integer(3, 16) : 4,
    mostPerRequest: isLarge ? random.pick([1, 3, 14]) : 2,
    smallBytes: random.pick([4, 1500]),
    largeBytes,
    largeChance: isShipped ? 0.02 : random.pick([0, 0.15, 0.5]),
    longestPauseMs: isShipped ? 40_000 : random.pick([2, 30, 200]),
    recreateChance: random.pick([0, 0, 0.2]),
    switchChance: random.pick([0, 0.3]),
    topicSettings: (random: Random): Settings => ({
      durability: random.pick(["disk", "disk", "page-cache"]),
      "index.interval.bytes": random.pick([0, 300, 4096]),
      ...random.pick<Settings>([{}, {}, { "flush.messages": random.pick([1, 6]) }, { "flush.ms": 2 }]),
      ...random.pick<Settings>([{}, { "internal.segment.bytes": largeBytes + KIB }, { "segment.ms": 25 }]),
    }),
  };
}

/** Likewise with several data directories, moves between them, and syncs of whole file systems. */
export function planWithDisks(random: Random, size: "small" | "large"): Plan {
  const plan = randomPlan(random, size);
  const dataDirs = ["/a", "/b", "/c"].slice(0, size === "large" ? random.integer(2, 3) : 2);
  const tuning = {
    ...plan.tuning,
    fileSystemSyncLogs: random.pick([1, 1, 64]),
    recoveryCheckpointDelayMs: random.pick([1, 50, 3000]),
    leastReserveBytes: KIB,
    moveChunkBytes: plan.largeBytes / random.pick([1, 8]),
  };
  const config = { ...plan.config, "log.dirs": dataDirs.join() };
  return { ...plan, dataDirs, tuning, config };
}
