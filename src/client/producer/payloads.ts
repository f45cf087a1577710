// A record's variable fields, written in place. This is the producer's hottest path.
import { type Payload, sizeOfSigned } from "../../protocol/records/build.ts";

/** Up to this length, a loop beats a call into Node. */
const SHORT = 24;

/** -1 for null. */
export function lengthOf(payload: Payload): number {
  if (payload === null) return -1;
  if (typeof payload !== "string") return payload.length;
  if (payload.length > SHORT) return Buffer.byteLength(payload);
  let seen = 0;
  for (let i = 0; i < payload.length; i++) seen |= payload.charCodeAt(i);
  return seen < 0x80 ? payload.length : Buffer.byteLength(payload);
}

export function varintBytes(value: number): number {
  return value >= -64 && value < 64 ? 1 : value >= -8192 && value < 8192 ? 2 : sizeOfSigned(value);
}

/** What a payload of that length takes, with its length before it. */
export function fieldBytes(length: number): number {
  return length < 0 ? 1 : varintBytes(length) + length;
}

/** Writes a zigzag varint, and returns where it ends. */
export function putVarint(bytes: Uint8Array, start: number, value: number): number {
  let at = start;
  if (value >= -0x4000_0000 && value < 0x4000_0000) {
    let rest = (value << 1) ^ (value >> 31);
    for (; rest > 0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
    bytes[at] = rest;
  } else {
    let rest = (BigInt(value) << 1n) ^ (BigInt(value) >> 63n);
    for (; rest > 0x7fn; rest >>= 7n) bytes[at++] = Number(rest & 0x7fn) | 0x80;
    bytes[at] = Number(rest);
  }
  return at + 1;
}

/** `length` is the payload's `lengthOf`. */
export function putBytes(bytes: Buffer, at: number, payload: Uint8Array | string, length: number): void {
  if (typeof payload !== "string") {
    if (length > SHORT) bytes.set(payload, at);
    else for (let i = 0; i < length; i++) bytes[at + i] = payload[i]!;
  } else if (length > SHORT || length !== payload.length) {
    bytes.write(payload, at, length);
  } else {
    for (let i = 0; i < length; i++) bytes[at + i] = payload.charCodeAt(i);
  }
}

/** Writes a payload after its length, and returns where it ends. */
export function putField(bytes: Buffer, start: number, payload: Payload, length: number): number {
  const at = putVarint(bytes, start, length);
  if (payload === null) return at;
  putBytes(bytes, at, payload, length);
  return at + length;
}
