import { isUtf8 } from "node:buffer";

/** Escapes control and format characters as JSON does, so that a line of JSON stays one. */
export function printable(line: string): string {
  return line.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (character) =>
    character
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );
}

/** A key, value or header in JSON. */
export function payloadOf(bytes: Buffer | null): string | { base64: string } | null {
  return bytes && (isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString("base64") });
}
