// A repair changes a log as compaction does. It writes new revisions beside the damaged segments, and a checkpoint that
// names them decides: before it a start discards them, and after it a start finishes the renaming.
import { join } from "node:path";
import type { Host } from "../../base/host.ts";
import { LiveConfig } from "../../config/live-config.ts";
import { loadConfig } from "../../config/load.ts";
import { BulkSync } from "../checkpoint/bulk-sync.ts";
import { encodeSavedLog, logKey, readCheckpoint, writeCheckpoint } from "../checkpoint/checkpoint-file.ts";
import { Checkpointer } from "../checkpoint/checkpointer.ts";
import { hadFiles } from "../checkpoint/saved-state.ts";
import { markAt } from "../commit/marks.ts";
import { Cutter } from "../cut/cutter.ts";
import { CutMarker } from "../recovery/cut-marker.ts";
import { CachedFile } from "../directory/descriptors.ts";
import { Health } from "../directory/health.ts";
import { Housekeeper } from "../checkpoint/housekeeper.ts";
import { replayJournal } from "../recovery/journal-replay.ts";
import { Journal, journalPath } from "../commit/journal.ts";
import { recoverLog } from "../recovery/log-recovery.ts";
import { Log } from "../log.ts";
import { RecoveryProgress } from "../recovery/recovery-progress.ts";
import type { Segment } from "../segment/segment.ts";
import { Storage } from "../storage.ts";
import { TUNING } from "../tuning.ts";
import { type Finding, InspectionError, isDamage } from "./finding.ts";
import { findHoles, type Hole } from "./holes.ts";
import { rewrite, setAside } from "./rewrite.ts";
import { journalMarkerOf, type LogSnapshot, type Target } from "./snapshot.ts";
import { type Verdict, verify, type VerifyProgress } from "./verify.ts";

export interface RepairObserver {
  /** Called before anything is changed. */
  verified(verdict: Verdict): void;
  /** Called once the change is durable. `asidePath` is undefined where the bytes were missing. */
  filled(hole: Hole, asidePath: string | undefined): void;
}

/** Verifies under the directory's lock, and mends what it can. Returns the damage that is left. */
export async function repair(
  host: Host,
  target: Target,
  observer: RepairObserver,
  progress?: VerifyProgress,
): Promise<Finding[]> {
  const { dataPath } = target;
  if (dataPath === undefined)
    throw new InspectionError(`${target.path} can be repaired only inside its data directory.`);
  const unlock = host.disk.lock(join(dataPath, ".lock"));
  if (unlock === undefined)
    throw new InspectionError(`The data directory ${dataPath} is in use; stop its broker first.`);
  try {
    const verdict = await verify(host.disk, target, progress);
    observer.verified(verdict);
    const suspects = new Map([...verdict.suspects].filter(([log]) => log.known !== undefined));
    if (suspects.size > 0) await mendAll(host, dataPath, suspects, observer);
    const mended = new Set([...suspects.values()].flat());
    return verdict.findings.filter((finding) => isDamage(finding) && !mended.has(finding));
  } finally {
    unlock();
  }
}

/** Only these logs are recovered. The journal stays for the others, and a new generation makes it void for these. */
async function mendAll(
  host: Host,
  path: string,
  suspects: ReadonlyMap<LogSnapshot, Finding[]>,
  observer: RepairObserver,
): Promise<void> {
  const { disk } = host;
  const config = new LiveConfig(loadConfig({ dataDir: path }));
  const storage = new Storage(host, path, config, new Health(host, path, () => 0), TUNING);
  const marker = await journalMarkerOf(disk, path);
  const checkpointer = new Checkpointer(storage, new Journal(storage, marker), new BulkSync(storage));
  const [housekeeper, cutter] = [new Housekeeper(storage, checkpointer), new Cutter(storage, checkpointer)];
  // Nothing is appended, and the checkpoint is written here.
  const writer = { housekeeper, cutter, queued(): void {}, changed(): void {} };
  const { firstSequence, logs: checkpointed } = (await readCheckpoint(disk, path))!;
  const encoded = new Map([...checkpointed].map(([key, it]) => [key, it.encoded]));
  const checkpoint = (): Promise<void> => writeCheckpoint(disk, path, firstSequence, encoded.values());
  const logs = new Map<string, Log>();
  const damaged = new Set<Log>();
  try {
    for (const [{ known, path: logPath }, findings] of suspects) {
      const log = new Log(storage, writer, known!.id, config.topic(new Map()), known!.saved);
      logs.set(logKey(log.id), log);
      if (disk.sizeOf(logPath) !== undefined) log.directory.adopt(hadFiles(known!.saved));
      if (findings.some(isDamage)) damaged.add(log);
    }
    const { files, durableOffsets } = await replayJournal(
      storage,
      marker,
      firstSequence,
      logs.values(),
      new RecoveryProgress(),
    );
    // Its notes of what was durable may be unsynced, and without them a later recovery could take damage for a tear.
    for (const file of files) await syncFile(storage, file);
    await storage.syncDirectory(journalPath(storage));
    await storage.syncDirectory(path);
    // It is left for the next start to clear, since it may speak of other logs too.
    const cuts = new CutMarker(storage);
    for (const [key, log] of logs) {
      await recoverLog(log, durableOffsets.get(log) ?? 0, cuts);
      log.generation++;
      const finish = damaged.has(log) ? await prepare(log, observer) : await restoreIndexes(log);
      encoded.set(key, encodeSavedLog(log.save()));
      await log.sync();
      if (finish === undefined) continue;
      await checkpoint();
      await finish();
    }
    await checkpoint();
  } finally {
    for (const log of logs.values()) await log.retire();
  }
}

async function syncFile(storage: Storage, path: string): Promise<void> {
  const file = new CachedFile(storage.descriptors, path);
  await file.pinned((fd) => storage.sync(fd)).finally(() => file.retire());
}

async function restoreIndexes(log: Log): Promise<undefined> {
  for (const { file, indexStore } of log.segments) if (file.sizeBytes > 0) await indexStore.restore();
}

/** Puts rewritten segments into the log. Returns what is left to do once a checkpoint has them. */
async function prepare(log: Log, observer: RepairObserver): Promise<() => Promise<void>> {
  const holes = await findHoles(log);
  log.isInDoubt ||= holes.some((hole) => hole.fromOffset < hole.nextOffset);
  const asidePaths: (string | undefined)[] = [];
  for (const hole of holes) asidePaths.push(await setAside(log, hole));
  const holesOf = (segment: Segment): Hole[] => holes.filter((hole) => hole.segment === segment);
  const isDue = (segment: Segment): boolean => segment.damages.length > 0 || holesOf(segment).length > 0;
  if (isDue(log.active)) log.roll(log.endOffset);
  for (const hole of holes) forgetAborted(log, hole);
  const steps: (() => void)[] = [];
  for (const [i, segment] of log.segments.entries()) {
    if (!isDue(segment)) continue;
    const rewritten = (log.segments[i] = await rewrite(log, segment, holesOf(segment)));
    segment.retire();
    await relocate(log, rewritten);
    // Until the checkpoint, the old index of aborts is the only record of the lost markers.
    const writeIndexes = rewritten.indexStore.postpone(rewritten.file.sizeBytes);
    steps.push(() => {
      rewritten.file.moveTo(segment.file.path);
      writeIndexes();
    });
  }
  return async () => {
    for (const step of steps) step();
    await log.storage.syncDirectory(log.directory.path);
    holes.forEach((hole, i) => observer.filled(hole, asidePaths[i]));
  };
}

/** A marker can land in an earlier segment than the one that it was lost from. */
function forgetAborted(log: Log, { segment, markers, fromOffset }: Hole): void {
  for (const { baseOffset, openAtStart } of log.segments) {
    for (const { producerId } of baseOffset > segment.baseOffset ? markers : []) {
      const index = openAtStart.findIndex((it) => it.producerId === producerId && it.firstOffset <= fromOffset);
      if (index >= 0) openAtStart.splice(index, 1);
    }
  }
}

/** The high watermark, and each unstable transaction, hold consumers up at a position, which may have moved. */
async function relocate(log: Log, segment: Segment): Promise<void> {
  const { sizeBytes } = segment.file;
  const isInside = (offset: number): boolean => log.segments[log.segmentIndexOf(offset)] === segment;
  const positionOf = async (offset: number): Promise<number> =>
    (await segment.findOffset(offset, sizeBytes))?.position ?? sizeBytes;
  for (const transaction of log.producers.transactions?.unstable() ?? []) {
    if (isInside(transaction.firstOffset)) transaction.position = await positionOf(transaction.firstOffset);
  }
  const { offset } = log.highWatermark;
  if (isInside(offset)) log.progress.highWatermark = markAt(log, offset, await positionOf(offset));
}
