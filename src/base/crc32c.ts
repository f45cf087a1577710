import { crc32c as native } from "@node-rs/crc32";
import { view } from "./bytes.ts";

/** A native call costs about 200 ns before its first byte. In that time the loop below covers this many. */
const NATIVE_FROM_BYTES = 300;

const REVERSED_POLYNOMIAL = 0x82f63b78;

/** Row `n` holds each byte's remainder after `n` more zero bytes, so that eight bytes are taken at a step. */
const table = new Int32Array(8 * 256);
for (let byte = 0; byte < 256; byte++) {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? REVERSED_POLYNOMIAL : 0);
  table[byte] = crc;
}
for (let i = 256; i < table.length; i++) table[i] = (table[i - 256]! >>> 8) ^ table[table[i - 256]! & 0xff]!;

/** The Castagnoli checksum as a signed 32-bit integer. Pass an earlier result as `soFar` to go on from it. */
export function crc32c(bytes: Uint8Array, soFar = 0): number {
  return bytes.length < NATIVE_FROM_BYTES ? byTable(bytes, 0, bytes.length, soFar) : byNative(bytes, soFar);
}

export function crc32cOfRange(bytes: Uint8Array, start: number, end: number): number {
  return end - start < NATIVE_FROM_BYTES ? byTable(bytes, start, end, 0) : byNative(view(bytes, start, end), 0);
}

function byNative(bytes: Uint8Array, soFar: number): number {
  return (soFar === 0 ? native(bytes) : native(bytes, soFar >>> 0)) | 0;
}

function byTable(bytes: Uint8Array, start: number, end: number, soFar: number): number {
  const rows = table;
  let crc = ~soFar;
  let at = start;
  for (; at + 8 <= end; at += 8) {
    // The last four do not depend on the step before, so they come first and are ready early.
    crc =
      rows[bytes[at + 7]!]! ^
      rows[0x100 + bytes[at + 6]!]! ^
      rows[0x200 + bytes[at + 5]!]! ^
      rows[0x300 + bytes[at + 4]!]! ^
      rows[0x400 + ((crc >>> 24) ^ bytes[at + 3]!)]! ^
      rows[0x500 + (((crc >>> 16) ^ bytes[at + 2]!) & 0xff)]! ^
      rows[0x600 + (((crc >>> 8) ^ bytes[at + 1]!) & 0xff)]! ^
      rows[0x700 + ((crc ^ bytes[at]!) & 0xff)]!;
  }
  for (; at < end; at++) crc = rows[(crc ^ bytes[at]!) & 0xff]! ^ (crc >>> 8);
  return ~crc;
}
