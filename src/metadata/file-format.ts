// The metadata file: a header, a snapshot, and the entries after it. See docs/storage-format.md.
import { getInt32, getInt64, setInt32, setInt64 } from "../base/bytes.ts";
import { crc32c } from "../base/crc32c.ts";
import { MalformedError } from "../protocol/reader.ts";
import type { StoreEntry } from "./store.ts";

/** A lone broker's log, or a copy of a shared one, where each entry begins with a stamp. */
export type FileKind = "lone" | "copy";

/** Each ends in the version of its layout. */
const SIGNATURES: Record<FileKind, Buffer> = { lone: Buffer.from("TRM1"), copy: Buffer.from("TRC1") };
const SIGNATURE_BYTES = 4;
const CRC_BYTES = 4;
const MARK_BYTES = CRC_BYTES + 8;
const FILE_HEADER_BYTES = SIGNATURE_BYTES + 2 * MARK_BYTES;
const ENTRY_HEADER_BYTES = CRC_BYTES + 4 + 8;

/**
 * A mark says how much of the file is known to be synced, which is what tells damage from a torn tail. There are
 * two, written in turn with a sync between, so a power cut can tear only one.
 */
export type MarkSlot = 0 | 1;

export function markPosition(slot: MarkSlot): number {
  return SIGNATURE_BYTES + slot * MARK_BYTES;
}

export function encodeMark(syncedBytes: number): Buffer {
  const mark = Buffer.alloc(MARK_BYTES);
  setInt64(mark, CRC_BYTES, syncedBytes);
  return sealed(mark);
}

export function encodeEntry({ sequence, bytes }: StoreEntry): Buffer {
  const entry = Buffer.allocUnsafe(ENTRY_HEADER_BYTES + bytes.length);
  setInt32(entry, CRC_BYTES, bytes.length);
  setInt64(entry, CRC_BYTES + 4, sequence);
  entry.set(bytes, ENTRY_HEADER_BYTES);
  return sealed(entry);
}

/** A whole file that holds one snapshot. It must be synced before it takes the metadata file's name. */
export function encodeFile(snapshot: StoreEntry, kind: FileKind): Buffer {
  const entry = encodeEntry(snapshot);
  const mark = encodeMark(FILE_HEADER_BYTES + entry.length);
  return Buffer.concat([SIGNATURES[kind], mark, mark, entry]);
}

export interface FileContents {
  readonly kind: FileKind;
  /** The first is the snapshot. */
  readonly entries: StoreEntry[];
  /** How much the newer mark vouches for. */
  readonly syncedBytes: number;
  /** Where the last whole entry ends. Anything after it is a torn tail. */
  readonly intactBytes: number;
  /** The slot with the older mark, or with a torn one. */
  readonly spareSlot: MarkSlot;
}

/** Throws `MalformedError` if any of what was synced is damaged or missing. */
export function decodeFile(file: Buffer): FileContents {
  const kind = (["lone", "copy"] as const).find((known) => SIGNATURES[known].equals(file.subarray(0, SIGNATURE_BYTES)));
  if (kind === undefined) throw new MalformedError("it is not a metadata file of a known version");
  const marks = [readMark(file, 0), readMark(file, 1)] as const;
  const syncedBytes = Math.max(...marks);
  if (syncedBytes < 0) throw new MalformedError("its header is damaged");

  const entries: StoreEntry[] = [];
  let at = FILE_HEADER_BYTES;
  while (at + ENTRY_HEADER_BYTES <= file.length) {
    const end = at + ENTRY_HEADER_BYTES + (getInt32(file, at + CRC_BYTES) >>> 0);
    const sequence = getInt64(file, at + CRC_BYTES + 4);
    const previous = entries.at(-1);
    if (!isIntact(file, at, end) || (previous !== undefined && sequence !== previous.sequence + 1)) break;
    entries.push({ sequence, bytes: file.subarray(at + ENTRY_HEADER_BYTES, end) });
    at = end;
  }
  if (at < syncedBytes) throw new MalformedError(`it is damaged at byte ${at} of the ${syncedBytes} that were synced`);
  return { kind, entries, syncedBytes, intactBytes: at, spareSlot: marks[0] < marks[1] ? 0 : 1 };
}

/** -1 for a torn mark. */
function readMark(file: Buffer, slot: MarkSlot): number {
  const at = markPosition(slot);
  return isIntact(file, at, at + MARK_BYTES) ? getInt64(file, at + CRC_BYTES) : -1;
}

/** Fills the first four bytes with the checksum of the rest. */
function sealed(bytes: Buffer): Buffer {
  setInt32(bytes, 0, crc32c(bytes.subarray(CRC_BYTES)));
  return bytes;
}

function isIntact(file: Buffer, start: number, end: number): boolean {
  return end <= file.length && getInt32(file, start) === crc32c(file.subarray(start + CRC_BYTES, end));
}
