import { join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { unlessMissing } from "../../base/files.ts";
import { type Checkpoint, logKey } from "../checkpoint/checkpoint-file.ts";
import { entriesIn, framesIn } from "../commit/journal-format.ts";
import { type FileSource, withFile } from "./file-source.ts";

interface Piece {
  readonly position: number;
  readonly bytes: Uint8Array;
}

/** What the journal holds of one log beyond its checkpoint. */
export class JournalView {
  durableOffset = 0;
  /** By the segment's base offset. */
  readonly pieces = new Map<number, Piece[]>();

  /** The segment as recovery would find it after the replay. */
  over(file: FileSource, baseOffset: number): FileSource {
    const pieces = this.pieces.get(baseOffset);
    if (pieces === undefined) return file;
    const sizeBytes = pieces.reduce((end, it) => Math.max(end, it.position + it.bytes.length), file.sizeBytes ?? 0);
    return {
      sizeBytes,
      async readAsync(into, position) {
        const { length } = await file.readAsync(into, position);
        const whole = into.subarray(0, Math.max(length, sizeBytes - position)).fill(0, length);
        for (const piece of pieces) {
          const at = piece.position - position;
          if (at >= whole.length || at + piece.bytes.length <= 0) continue;
          whole.set(piece.bytes.subarray(Math.max(0, -at), whole.length - at), Math.max(0, at));
        }
        return whole;
      },
    };
  }
}

/** By `logKey`. It keeps the journal's live files in memory, since a running broker writes over them. */
export async function viewJournal(
  disk: Disk,
  dataPath: string,
  marker: Uint8Array,
  checkpoint: Checkpoint,
): Promise<Map<string, JournalView>> {
  const views = new Map<string, JournalView>();
  const directory = join(dataPath, "journal");
  for (const name of unlessMissing(() => disk.list(directory)) ?? []) {
    if (!name.endsWith(".journal")) continue;
    const bytes = Buffer.allocUnsafeSlow(disk.sizeOf(join(directory, name)) ?? 0);
    const { length } = await withFile(disk, join(directory, name), (file) => file.readAsync(bytes, 0));
    for (const { sequence, frame } of framesIn(bytes.subarray(0, length), marker)) {
      for (const entry of sequence < checkpoint.firstSequence ? [] : entriesIn(frame)) {
        const key = logKey(entry);
        if (entry.generation < (checkpoint.logs.get(key)?.saved.generation ?? 0)) continue;
        const view = views.get(key) ?? views.set(key, new JournalView()).get(key)!;
        const { offset, position } = entry;
        if (entry.bytes.length === 0) view.durableOffset = Math.max(view.durableOffset, offset);
        else
          (view.pieces.get(offset) ?? view.pieces.set(offset, []).get(offset)!).push({ position, bytes: entry.bytes });
      }
    }
  }
  return views;
}
