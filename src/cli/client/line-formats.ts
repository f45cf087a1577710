// How a line of input becomes a record.
import { isUtf8 } from "node:buffer";
import type { ProducerRecord } from "../../client.ts";
import type { Pair } from "./arguments.ts";
import { viewer } from "./viewer.ts";

export interface FormatFlags {
  readonly keySeparator?: Buffer;
  readonly nullMarker?: string;
  readonly jsonInput?: boolean;
  readonly header?: Pair[];
  readonly partition?: number;
}

type RecordHeader = { key: string; value: Buffer | string | null };

/** Returns a string that says what is wrong with the line, or undefined for one that stands for no record. */
export type LineParser = (bytes: Buffer, start: number, end: number) => ProducerRecord | string | undefined;

export function lineParser(topic: string, flags: FormatFlags): LineParser {
  const { keySeparator, nullMarker, partition } = flags;
  const headers = flags.header?.map(([key, value]) => ({ key, value }));
  if (flags.jsonInput) {
    const place = { topic, partition, headers };
    return (bytes, start, end) => {
      const text = bytes.toString(undefined, start, end);
      // Decoding puts this character in place of bad bytes.
      if (text.includes("\uFFFD") && !isUtf8(bytes.subarray(start, end))) return "is not UTF-8, as JSON must be";
      return fromJson(text, place);
    };
  }

  const view = viewer();
  const marker = nullMarker === undefined ? undefined : Buffer.from(nullMarker);
  const field = (bytes: Buffer, start: number, end: number): Uint8Array | null =>
    marker?.length === end - start && marker.compare(bytes, start, end) === 0 ? null : view(bytes, start, end);
  if (keySeparator === undefined)
    return (bytes, start, end) => ({ topic, partition, headers, value: field(bytes, start, end) });

  const needle = keySeparator.length === 1 ? keySeparator[0]! : keySeparator;
  return (bytes, start, end) => {
    if (start === end) return undefined;
    const at = bytes.indexOf(needle, start);
    const valueStart = at + keySeparator.length;
    if (at < 0 || valueStart > end)
      return `has no ${JSON.stringify(String(keySeparator))} after a key: check --key-separator`;
    return { topic, partition, headers, key: field(bytes, start, at), value: field(bytes, valueStart, end) };
  };
}

/** What `consume --json` prints. Where a record was is no part of it. */
const FIELDS = new Set(["key", "value", "headers", "timestampMs", "topic", "partition", "offset"]);
const PAYLOAD = 'a string, null or { "base64": "..." }';

function fromJson(
  text: string,
  { topic, partition, headers: added }: { topic: string; partition?: number; headers?: readonly RecordHeader[] },
): ReturnType<LineParser> {
  if (text.trim() === "") return undefined;
  let parsed: Record<string, unknown>;
  try {
    parsed = Object(JSON.parse(text));
  } catch {
    return "is not JSON: give one object a line";
  }
  for (const name in parsed) {
    if (!FIELDS.has(name)) return `has the field "${name}": to send the line itself as a value, leave out --json-input`;
  }
  const { headers: listed = [], timestampMs = -1 } = parsed;
  const key = payloadFrom(parsed.key ?? null);
  const value = payloadFrom(parsed.value);
  if (value === undefined) return `needs a value that is ${PAYLOAD}`;
  if (key === undefined) return `needs a key that is ${PAYLOAD}`;
  if (typeof timestampMs !== "number" || !Number.isSafeInteger(timestampMs))
    return "needs a timestampMs that is a whole number";
  const headers: RecordHeader[] = [];
  for (const given of Array.isArray(listed) ? listed : [listed]) {
    const header = { key: Object(given).key, value: payloadFrom(Object(given).value)! };
    if (typeof header.key !== "string" || header.value === undefined)
      return "needs headers that are a list of { key, value }";
    headers.push(header);
  }
  if (added !== undefined) headers.push(...added);
  return { topic, partition, key, value, headers, timestampMs: timestampMs < 0 ? undefined : timestampMs };
}

function payloadFrom(given: unknown): Buffer | string | null | undefined {
  if (given === null || typeof given === "string") return given;
  const { base64 } = Object(given) as { base64?: unknown };
  const bytes = typeof base64 === "string" ? Buffer.from(base64, "base64") : undefined;
  // Node passes over whatever is not base64.
  return bytes?.toString("base64") === base64 ? bytes : undefined;
}
