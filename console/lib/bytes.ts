import type { Bytes } from "../../src/http/api/types.ts";

export function bytesOf(bytes: Bytes): Uint8Array<ArrayBuffer> {
  if ("text" in bytes) return new TextEncoder().encode(bytes.text);
  return Uint8Array.from(atob(bytes.base64), (character) => character.charCodeAt(0));
}

/** Undefined for binary data, of which some is valid UTF-8: a small integer is, for one. */
export function readableText(bytes: Bytes): string | undefined {
  return "text" in bytes && !/[^\P{Cc}\t\n\r]/u.test(bytes.text) ? bytes.text : undefined;
}

export function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");
}

const LINE_BYTES = 16;

/** Lines of position, bytes and ASCII. */
export function hexDump(bytes: Uint8Array): string {
  const lines = Array.from({ length: Math.ceil(bytes.length / LINE_BYTES) }, (_, index) => {
    const position = index * LINE_BYTES;
    const line = bytes.subarray(position, position + LINE_BYTES);
    const ascii = String.fromCharCode(...line).replace(/[^ -~]/g, "·");
    return `${position.toString(16).padStart(4, "0")}  ${hex(line).padEnd(3 * LINE_BYTES)} ${ascii}`;
  });
  return lines.join("\n");
}
