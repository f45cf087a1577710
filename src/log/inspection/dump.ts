// Streams what a log's files hold, and goes on past damage.
import { basename, extname, join } from "node:path";
import { MIB } from "../../base/bytes.ts";
import type { Disk } from "../../base/disk.ts";
import { unlessMissing } from "../../base/files.ts";
import {
  BATCH_HEADER_BYTES,
  baseOffsetOf,
  batchSizeOf,
  isControl,
  lastOffsetOf,
} from "../../protocol/records/batch.ts";
import { valueIn } from "../segment/index-file.ts";
import { INDEX_COLUMNS } from "../segment/indexes.ts";
import { segmentBaseOffsets, segmentFileName } from "../names.ts";
import { type BadRange, headersFrom, Survey } from "../damage/survey.ts";
import { type FileSource, withFile } from "./file-source.ts";
import { InspectionError } from "./finding.ts";

const ENTRIES_AT_ONCE = 16_384;

export interface DumpOptions {
  readonly fromOffset: number;
  /** Whether batches come whole. A marker always does. */
  readonly withRecords: boolean;
}

export type DumpItem =
  | { readonly kind: "file"; readonly path: string; readonly sizeBytes: number }
  | { readonly kind: "batch"; readonly position: number; readonly bytes: Uint8Array }
  | { readonly kind: "entry"; readonly entry: Readonly<Record<string, number>> }
  | { readonly kind: "damage"; readonly path: string; readonly range: BadRange };

/** The next items are read only once the promise has resolved. */
export type DumpSink = (items: readonly DumpItem[]) => Promise<void>;

/** Dumps a segment, an index, or the segments of a partition's directory. */
export async function dump(disk: Disk, path: string, options: DumpOptions, sink: DumpSink): Promise<void> {
  const names = unlessMissing(() => disk.list(path));
  if (names === undefined) return dumpFile(disk, path, Infinity, options, sink);
  const baseOffsets = segmentBaseOffsets(names);
  if (baseOffsets.length === 0) throw new InspectionError(`${path} holds no segments; give a partition's directory.`);
  for (const [i, baseOffset] of baseOffsets.entries()) {
    const endOffset = baseOffsets[i + 1] ?? Infinity;
    if (endOffset <= options.fromOffset) continue;
    await dumpFile(disk, join(path, segmentFileName(baseOffset, ".log")), endOffset, options, sink);
  }
}

function dumpFile(disk: Disk, path: string, endOffset: number, options: DumpOptions, sink: DumpSink): Promise<void> {
  return withFile(disk, path, async (file) => {
    const { sizeBytes } = file;
    if (sizeBytes === undefined) throw new InspectionError(`There is no file ${path}.`);
    await sink([{ kind: "file", path, sizeBytes }]);
    const named = /^\d{20}\./.test(basename(path)) ? Number(basename(path).slice(0, 20)) : undefined;
    const index = INDEX_COLUMNS.find(({ layout }) => layout.suffix === extname(path));
    if (index !== undefined) return dumpIndex(file, path, index, named ?? 0, options, sink);
    const [first] = await headersFrom(file, 0, sizeBytes, 1);
    const baseOffset = named ?? (first === undefined ? 0 : baseOffsetOf(first));
    return dumpBatches(new Survey(file, { baseOffset, endOffset, sizeBytes, hasGaps: true }), path, options, sink);
  });
}

async function dumpBatches(survey: Survey, path: string, options: DumpOptions, sink: DumpSink): Promise<void> {
  while (!survey.isDone) {
    const items: DumpItem[] = [];
    let heldBytes = 0;
    await survey.run({
      batch(bytes, at, position) {
        if (lastOffsetOf(bytes, at) < options.fromOffset) return true;
        const sizeBytes = options.withRecords || isControl(bytes, at) ? batchSizeOf(bytes, at) : BATCH_HEADER_BYTES;
        items.push({ kind: "batch", position, bytes: Buffer.from(bytes.subarray(at, at + sizeBytes)) });
        return (heldBytes += sizeBytes) < MIB;
      },
      damage(range) {
        if (range.nextOffset >= options.fromOffset) items.push({ kind: "damage", path, range });
      },
    });
    await sink(items);
  }
}

async function dumpIndex(
  file: FileSource,
  path: string,
  { layout, columns }: (typeof INDEX_COLUMNS)[number],
  baseOffset: number,
  { fromOffset }: DumpOptions,
  sink: DumpSink,
): Promise<void> {
  const { entryBytes } = layout;
  const window = new Uint8Array(ENTRIES_AT_ONCE * entryBytes);
  for (let position = 0; position < file.sizeBytes!; position += window.length) {
    const bytes = await file.readAsync(window, position);
    const items: DumpItem[] = [];
    let at = 0;
    for (; at + entryBytes <= bytes.length; at += entryBytes) {
      const entry: Record<string, number> = {};
      for (const [name, column] of Object.entries(columns)) {
        entry[name] = valueIn(bytes, at, column) + (name === "offset" ? baseOffset : 0);
      }
      if ((entry["offset"] ?? entry["markerOffset"]!) >= fromOffset) items.push({ kind: "entry", entry });
    }
    if (at < bytes.length) {
      const places = { fromPosition: position + at, toPosition: position + bytes.length };
      const range = { ...places, fromOffset: 0, nextOffset: 0, reason: "the file ends inside an entry" };
      items.push({ kind: "damage", path, range });
    }
    await sink(items);
  }
}
