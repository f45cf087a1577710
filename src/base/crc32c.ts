import { crc32c as native } from "@node-rs/crc32";

/** The Castagnoli checksum as a signed 32-bit integer. Pass an earlier result as `soFar` to go on from it. */
export function crc32c(bytes: Uint8Array, soFar = 0): number {
  return (soFar === 0 ? native(bytes) : native(bytes, soFar >>> 0)) | 0;
}

export function crc32cOfRange(bytes: Uint8Array, start: number, end: number): number {
  return crc32c(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start));
}
