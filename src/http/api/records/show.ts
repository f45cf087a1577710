import { isUtf8 } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { KIB, MIB } from "../../../base/bytes.ts";
import type { DecodedRecord } from "../../../protocol/records/read.ts";
import type { ShownBytes, ShownRecord } from "../types.ts";

/** Of each key, value and header. */
const SHOWN_BYTES = { usually: 4 * KIB, whole: 4 * MIB };
/** What a field's names and punctuation take. */
const FRAME_BYTES = 64;

export function shown(partition: number, record: DecodedRecord, isWhole: boolean): ShownRecord {
  const show = (bytes: Buffer | null): ShownBytes | null =>
    bytes && shownBytes(bytes, SHOWN_BYTES[isWhole ? "whole" : "usually"]);
  const { offset, timestampMs, key, value, omittedHeaders } = record;
  const headers = record.headers.map((header) => ({ name: header.key, value: show(header.value) }));
  return { partition, offset, timestampMs, key: show(key), value: show(value), headers, omittedHeaders };
}

/** About its size as JSON. */
export function weightOf({ key, value, headers }: ShownRecord): number {
  const of = (part: ShownBytes | null): number =>
    FRAME_BYTES + (part === null ? 0 : ("text" in part ? part.text : part.base64).length);
  return headers.reduce((sum, header) => sum + header.name.length + of(header.value), of(key) + of(value));
}

function shownBytes(bytes: Buffer, maxBytes: number): ShownBytes {
  const head = bytes.subarray(0, maxBytes);
  // The decoder holds back a character that the cut has split.
  const content = isUtf8(bytes) ? { text: new StringDecoder().write(head) } : { base64: head.toString("base64") };
  return { ...content, sizeBytes: bytes.length, isCut: head.length < bytes.length };
}
