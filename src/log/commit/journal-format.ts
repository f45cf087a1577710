// A journal file is a run of frames, and a frame a run of entries. docs/storage-format.md has the layout.
import { crc32 } from "@node-rs/crc32";
import { getInt32, getInt64, setInt32, setInt64, view } from "../../base/bytes.ts";
import type { Uuid } from "../../base/uuid.ts";

export const MARKER_BYTES = 8;
const CRC_AT = 8;
const SEQUENCE_AT = 12;
const LENGTH_AT = 20;
export const FRAME_HEADER_BYTES = 24;

const PARTITION_AT = 16;
const GENERATION_AT = 20;
const OFFSET_AT = 24;
const POSITION_AT = 32;
const SIZE_AT = 36;
export const ENTRY_HEADER_BYTES = 40;

export interface EntryOwner {
  readonly id: { readonly topicId: Uuid; readonly partition: number };
  readonly generation: number;
}

/**
 * With bytes, it says that they belong at `position` of the segment whose base is `offset`. With none, it is a note
 * that the log is durable up to `offset`.
 */
export interface Entry {
  readonly topicId: Uuid;
  readonly partition: number;
  readonly generation: number;
  readonly offset: number;
  readonly position: number;
  readonly bytes: Uint8Array;
}

/** Entries come in runs of one topic. */
let lastTopicId: Uuid = "";
const lastTopicIdBytes = Buffer.alloc(PARTITION_AT);

export function writeEntryHeader(
  into: Uint8Array,
  at: number,
  owner: EntryOwner,
  offset: number,
  position: number,
  sizeBytes: number,
): void {
  const { topicId, partition } = owner.id;
  if (topicId !== lastTopicId) lastTopicIdBytes.write((lastTopicId = topicId), "base64url");
  for (let i = 0; i < PARTITION_AT; i++) into[at + i] = lastTopicIdBytes[i]!;
  setInt32(into, at + PARTITION_AT, partition);
  setInt32(into, at + GENERATION_AT, owner.generation);
  setInt64(into, at + OFFSET_AT, offset);
  setInt32(into, at + POSITION_AT, position);
  setInt32(into, at + SIZE_AT, sizeBytes);
}

/** Plain CRC-32, which the library computes several times faster than Kafka's CRC-32C. */
function checksum(bytes: Uint8Array, frameAt: number, end: number): number {
  return crc32(view(bytes, frameAt + SEQUENCE_AT, end)) | 0;
}

/** Fills in the header of a frame whose entries are in place. */
export function sealFrame(frame: Uint8Array, marker: Uint8Array, sequence: number): void {
  frame.set(marker);
  setInt64(frame, SEQUENCE_AT, sequence);
  setInt32(frame, LENGTH_AT, frame.length);
  setInt32(frame, CRC_AT, checksum(frame, 0, frame.length));
}

/**
 * Every sound frame in a file. Frames are found by their marker, so one that is torn or damaged hides no others; the
 * marker is random and never sent to a client, so no record can pass for a frame.
 */
export function* framesIn(file: Buffer, marker: Uint8Array): Generator<{ sequence: number; frame: Buffer }> {
  let at = file.indexOf(marker);
  while (at >= 0 && at + FRAME_HEADER_BYTES <= file.length) {
    const end = at + getInt32(file, at + LENGTH_AT);
    const isSound =
      end >= at + FRAME_HEADER_BYTES && end <= file.length && checksum(file, at, end) === getInt32(file, at + CRC_AT);
    if (isSound) yield { sequence: getInt64(file, at + SEQUENCE_AT), frame: file.subarray(at, end) };
    at = file.indexOf(marker, isSound ? end : at + 1);
  }
}

export function* entriesIn(frame: Buffer): Generator<Entry> {
  for (let at = FRAME_HEADER_BYTES; at < frame.length;) {
    const start = at + ENTRY_HEADER_BYTES;
    const end = start + getInt32(frame, at + SIZE_AT);
    yield {
      topicId: frame.toString("base64url", at, at + PARTITION_AT),
      partition: getInt32(frame, at + PARTITION_AT),
      generation: getInt32(frame, at + GENERATION_AT),
      offset: getInt64(frame, at + OFFSET_AT),
      position: getInt32(frame, at + POSITION_AT),
      bytes: view(frame, start, end),
    };
    at = end;
  }
}
