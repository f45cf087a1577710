// A new leader's first look at its folder. After the metadata has been restored from a backup, the folder has
// segments that the metadata does not know, and they may be the only copy of their records.
import { pagesOf, sourceOf } from "../base/object-store.ts";
import { DamageError } from "../log/segment/segment-file.ts";
import type { Upload } from "../metadata/tiers/decisions.ts";
import type { SegmentName } from "../metadata/tiers/remote-log.ts";
import { reaches } from "../replication/tier.ts";
import { downloadIndex } from "./download.ts";
import { KEEP_NAME, segmentNamedBy } from "./layout.ts";
import type { Term } from "./term.ts";
import { emptySegment, uploadOf } from "./upload.ts";

const KEEP_TEXT = Buffer.from("Delete this object to have the unrecorded segments beside it deleted.\n");

interface Unrecorded extends SegmentName {
  readonly indexBytes: number;
}

/** Leaves no gap between the remote log and the local one, and keeps the sweep from segments of another history. */
export async function salvage(term: Term, storeId: string): Promise<void> {
  const { bucket, folder, partition } = term;
  const { log } = partition;
  const { host, metadata } = bucket.world;
  const found = await listUnrecorded(term);
  // To a leader that has yet to hear of its successor, that one's uploads would look unrecorded.
  const late = found.length > 0 ? await metadata.catchUp() : undefined;
  if (late !== undefined) throw new Error("the metadata store does not answer");

  let takenCount = 0;
  for (const name of found) {
    const { endOffset, count } = term.remote;
    if (endOffset >= log.startOffset || name.baseOffset >= log.startOffset) break;
    if (name.endOffset <= endOffset || (count > 0 && name.baseOffset < endOffset)) continue;
    const upload = await describe(term, name);
    if (upload === undefined || !reaches(log, name.endOffset, upload.epochs.at(-1)?.epoch)) continue;
    await bridge(term, storeId, name.baseOffset);
    if (await term.record(storeId, upload)) takenCount++;
  }
  if (takenCount > 0) {
    host.logger.warn(`${log.directory.name} takes back ${takenCount} remote segments that the metadata had lost.`);
  }
  await bridge(term, storeId, log.startOffset);

  // An upload that merely failed to be recorded began at the remote log's end, and the local log has its records.
  const { endOffset, count } = term.remote;
  const isAhead = (name: SegmentName): boolean =>
    name.endOffset > Math.max(endOffset, log.endOffset) || (count > 0 && name.baseOffset > endOffset);
  if (!found.some(isAhead)) return;
  await keepOrphans(term);
  host.logger.warn(
    `The store has segments of ${log.directory.name} that the metadata does not know, as it does after a restore. ` +
      `They are not served, and stay until retention passes them or the object ${folder + KEEP_NAME} is deleted.`,
  );
}

function keepOrphans({ bucket, folder, signal }: Term): Promise<void> {
  return bucket.store.put(folder + KEEP_NAME, KEEP_TEXT.length, sourceOf(KEEP_TEXT), signal);
}

/** Those that reach past the remote log, by base offset. Of several with one base, the latest leader's counted. */
async function listUnrecorded(term: Term): Promise<Unrecorded[]> {
  const { bucket, folder, signal } = term;
  const found: Unrecorded[] = [];
  for await (const { objects } of pagesOf(bucket.store, { prefix: folder }, signal)) {
    const { endOffset } = term.remote;
    for (const { key, sizeBytes } of objects) {
      const name = key.endsWith(".index") ? segmentNamedBy(folder, key) : undefined;
      if (name !== undefined && name.endOffset > endOffset) found.push({ ...name, indexBytes: sizeBytes });
    }
  }
  return found.sort((a, b) => a.baseOffset - b.baseOffset || b.leaderEpoch - a.leaderEpoch);
}

/** Undefined if its index is damaged. */
async function describe({ bucket, folder, signal }: Term, name: Unrecorded): Promise<Upload | undefined> {
  try {
    return uploadOf(name, await downloadIndex(bucket.store, folder, name, signal), name.indexBytes);
  } catch (error) {
    if (!(error instanceof DamageError)) throw error;
    bucket.world.host.logger.error(error.message);
    return undefined;
  }
}

/** Has readers go on at that offset, if the remote log ends before it. What is left of that stretch stays. */
async function bridge(term: Term, storeId: string, endOffset: number): Promise<void> {
  const { endOffset: baseOffset, count } = term.remote;
  if (count === 0 || baseOffset >= endOffset) return;
  await keepOrphans(term);
  const segment = emptySegment({ baseOffset, endOffset, leaderEpoch: term.lead.leaderEpoch, nonce: 0 });
  if (!(await term.record(storeId, { segment, epochs: [] }))) throw new Error("its remote log has changed meanwhile");
  term.bucket.world.host.logger.error(
    `Neither tier has offsets ${baseOffset} to ${endOffset - 1} of ${term.partition.log.directory.name}, so readers skip them.`,
  );
}
