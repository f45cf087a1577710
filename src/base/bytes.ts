import type { Socket } from "./network.ts";

export const KIB = 1024;
export const MIB = 1024 * KIB;
export const GIB = 1024 * MIB;

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** A run of stored bytes that goes to a socket without passing through a message's own buffer. */
export interface FileSlice {
  readonly length: number;
  /** Copies `length` bytes, starting `skip` bytes into the slice. Throws if the file is gone. */
  copyTo(into: Uint8Array, at: number, skip: number, length: number): void;
  /** Offers the rest of the slice to the socket, and returns how many bytes went. Throws if the file is gone. */
  sendTo(socket: Pick<Socket, "sendFile" | "write">, skip: number): number;
}

/** A window on the same memory. It costs a fraction of `Buffer#subarray`. */
export function view(bytes: Uint8Array, start: number, end: number): Uint8Array {
  return new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start);
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

// Big-endian integers on any byte array. Callers check bounds.

export function getInt16(bytes: Uint8Array, at: number): number {
  return ((bytes[at]! << 24) >> 16) | bytes[at + 1]!;
}

export function getInt32(bytes: Uint8Array, at: number): number {
  return (bytes[at]! << 24) | (bytes[at + 1]! << 16) | (bytes[at + 2]! << 8) | bytes[at + 3]!;
}

/** Exact within 2^53 of zero; beyond that, the nearest number. */
export function getInt64(bytes: Uint8Array, at: number): number {
  const high = getInt32(bytes, at);
  const low = getInt32(bytes, at + 4);
  // Small values skip the floating-point sum, so that V8 keeps them unboxed.
  return high === low >> 31 ? low : high * 2 ** 32 + (low >>> 0);
}

export function setInt16(bytes: Uint8Array, at: number, value: number): void {
  bytes[at] = value >> 8;
  bytes[at + 1] = value;
}

export function setInt32(bytes: Uint8Array, at: number, value: number): void {
  bytes[at] = value >> 24;
  bytes[at + 1] = value >> 16;
  bytes[at + 2] = value >> 8;
  bytes[at + 3] = value;
}

/** Java's `Long.MAX_VALUE`, as near as a number comes. It is written back exactly. */
export const INT64_MAX = 2 ** 63;
export const INT32_MAX = 2 ** 31 - 1;

export function setInt64(bytes: Uint8Array, at: number, value: number): void {
  const saturated = value >= INT64_MAX;
  setInt32(bytes, at, saturated ? INT32_MAX : Math.floor(value / 2 ** 32));
  setInt32(bytes, at + 4, saturated ? -1 : value | 0);
}
