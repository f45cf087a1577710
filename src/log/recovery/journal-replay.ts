import { join } from "node:path";
import { KIB, MIB } from "../../base/bytes.ts";
import { pacer } from "../../base/clock.ts";
import { readFile } from "../../base/files.ts";
import type { Uuid } from "../../base/uuid.ts";
import { entryOf } from "../../base/maps.ts";
import { logKey } from "../checkpoint/checkpoint-file.ts";
import { CachedFile } from "../directory/descriptors.ts";
import { type Entry, entriesIn, framesIn } from "../commit/journal-format.ts";
import { journalPath } from "../commit/journal.ts";
import type { Log } from "../log.ts";
import { segmentBaseOffsets } from "../names.ts";
import type { RecoveryProgress } from "./recovery-progress.ts";
import type { StrayRecords } from "./stray-records.ts";
import type { Storage } from "../storage.ts";

/** Files are kept in memory up to this, since opening a segment costs as much as writing tens of kilobytes to it. */
const GATHERED_BYTES = { perLog: 64 * KIB, most: 192 * MIB };

export interface Replay {
  readonly files: readonly string[];
  /** Above every sequence number in those files. */
  readonly nextSequence: number;
  /** How far each log was noted to be durable. */
  readonly durableOffsets: ReadonlyMap<Log, number>;
  /** The `logKey`s of live entries that belong to none of the logs. */
  readonly strangers: ReadonlySet<string>;
}

/** Entries that follow one another in a segment, to be put back with one write. */
interface Run {
  readonly baseOffset: number;
  readonly position: number;
  readonly chunks: Uint8Array[];
  endPosition: number;
}

/**
 * Puts the journal's bytes back into the segments. Within a generation a position is only ever given one value, so the
 * order does not matter, and neither does a second replay. What the bytes amount to is for the scan that follows.
 * `checkpointedSequence` is undefined if there is no checkpoint. A caller that will free the journal gives `strays`.
 */
export async function replayJournal(
  storage: Storage,
  marker: Uint8Array,
  checkpointedSequence: number | undefined,
  logs: Iterable<Log>,
  progress: RecoveryProgress,
  strays?: StrayRecords,
): Promise<Replay> {
  const { disk, clock } = storage.host;
  const firstSequence = checkpointedSequence ?? 0;
  const names = disk
    .list(journalPath(storage))
    .filter((name) => /^\d+\.journal$/.test(name))
    .sort((a, b) => Number.parseInt(a) - Number.parseInt(b));
  const files = names.map((name) => join(journalPath(storage), name));
  for (const path of files) progress.journalBytes += disk.sizeOf(path)!;
  const byTopic = new Map<Uuid, Log[]>();
  for (const log of files.length > 0 ? logs : []) {
    if (!byTopic.has(log.id.topicId)) byTopic.set(log.id.topicId, []);
    byTopic.get(log.id.topicId)![log.id.partition] = log;
  }
  const durableOffsets = new Map<Log, number>();
  const strangers = new Set<string>();
  const runs = new Map<Log, Run[]>();
  const pace = pacer(clock);
  // A new file is named after its sequence number, and these may still be there by then.
  let nextSequence = Math.max(firstSequence, ...names.map((name) => Number.parseInt(name) + 1));
  let gatheredBytes = 0;
  for (const path of files) {
    const file = (await readFile(disk, path))!;
    const strayRuns = new Map<string, Run[]>();
    for (const { sequence, frame } of framesIn(file, marker)) {
      nextSequence = Math.max(nextSequence, sequence + 1);
      for (const entry of sequence < firstSequence ? [] : entriesIn(frame)) {
        const log = byTopic.get(entry.topicId)?.[entry.partition];
        if (log === undefined) {
          strangers.add(logKey(entry));
          const strayPath = strays?.fileFor(entry);
          if (strayPath !== undefined) gather(strayRuns, strayPath, entry);
        }
        if (log === undefined || entry.generation < log.generation) continue;
        if (entry.bytes.length === 0) durableOffsets.set(log, Math.max(entry.offset, durableOffsets.get(log) ?? 0));
        else if (!isCheckpointed(log, entry)) gather(runs, log, entry);
      }
      await pace();
    }
    for (const [strayPath, ofFile] of strayRuns) {
      for (const run of ofFile) write(storage, strayPath, run);
      await pace();
    }
    progress.replayedBytes += file.length;
    gatheredBytes += file.length;
    const isEnough = gatheredBytes >= Math.min(runs.size * GATHERED_BYTES.perLog, GATHERED_BYTES.most);
    if (path !== files.at(-1) && !(isEnough && checkpointedSequence !== undefined)) continue;
    for (const [log, ofLog] of runs) {
      if (checkpointedSequence === undefined) await putBackWhatFits(log, ofLog);
      else for (const run of ofLog) putBack(log, run);
      await pace();
    }
    runs.clear();
    gatheredBytes = 0;
  }
  await strays?.sync();
  return { files, nextSequence, durableOffsets, strangers };
}

function isCheckpointed({ active }: Log, entry: Entry): boolean {
  if (entry.offset !== active.baseOffset) return entry.offset < active.baseOffset;
  return entry.position + entry.bytes.length <= active.file.sizeBytes;
}

function gather<Owner>(runs: Map<Owner, Run[]>, owner: Owner, { offset, position, bytes }: Entry): void {
  const owned = entryOf(runs, owner, () => []);
  let run = owned.at(-1);
  if (run?.baseOffset !== offset || run.endPosition !== position) {
    run = { baseOffset: offset, position, chunks: [], endPosition: position };
    owned.push(run);
  }
  run.chunks.push(bytes);
  run.endPosition += bytes.length;
}

/**
 * Takes all of a log's runs. Only a checkpoint says which closed segments have since been compacted or deleted, so
 * without one the files themselves must show that a run belongs in them. They cannot show that a cut has voided it.
 */
async function putBackWhatFits(log: Log, runs: Run[]): Promise<void> {
  log.isInDoubt = true;
  const lastBaseOffset = segmentBaseOffsets(log.directory.list()).at(-1) ?? 0;
  for (const run of runs.sort((a, b) => a.position - b.position)) {
    if (run.baseOffset >= lastBaseOffset || (await fitsItsFile(log, run))) putBack(log, run);
  }
}

/** Whether the file reaches the run, and differs from it only by zeros, which is how a lost write reads. */
async function fitsItsFile({ storage, directory }: Log, run: Run): Promise<boolean> {
  const { disk } = storage.host;
  const file = new CachedFile(storage.descriptors, directory.segmentPath(run.baseOffset, ".log"));
  if ((disk.sizeOf(file.path) ?? -1) < run.position) return false;
  const wanted = Buffer.concat(run.chunks);
  const found = Buffer.alloc(wanted.length);
  await file.pinned((fd) => disk.readAsync(fd, found, 0, found.length, run.position)).finally(() => file.retire());
  return found.equals(wanted) || found.every((byte, at) => byte === 0 || byte === wanted[at]);
}

function putBack({ storage, directory }: Log, run: Run): void {
  directory.prepareForFile();
  write(storage, directory.segmentPath(run.baseOffset, ".log"), run);
}

function write(storage: Storage, path: string, run: Run): void {
  const file = new CachedFile(storage.descriptors, path);
  try {
    storage.host.disk.write(file.fd("create"), run.chunks, run.position);
  } finally {
    file.retire();
  }
}
