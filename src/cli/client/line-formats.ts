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

/** Returns a string that says what is wrong with the line, or undefined for one that stands for no record. */
export type LineParser = (bytes: Buffer, start: number, end: number) => ProducerRecord | string | undefined;

export function lineParser(topic: string, flags: FormatFlags): LineParser {
  const { keySeparator, nullMarker, partition } = flags;
  const headers = flags.header?.map(([key, value]) => ({ key, value }));
  if (flags.jsonInput)
    return (bytes, start, end) => fromJson(bytes.subarray(start, end), { topic, partition }, headers);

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
  line: Buffer,
  place: Pick<ProducerRecord, "topic" | "partition">,
  added: readonly { key: string; value: string }[] = [],
): ReturnType<LineParser> {
  if (!isUtf8(line)) return "is not UTF-8, as JSON must be";
  const text = line.toString();
  if (text.trim() === "") return undefined;
  let parsed: Record<string, unknown>;
  try {
    parsed = Object(JSON.parse(text));
  } catch {
    return "is not JSON: give one object a line";
  }
  const stray = Object.keys(parsed).find((name) => !FIELDS.has(name));
  if (stray !== undefined)
    return `has the field "${stray}": to send the line itself as a value, leave out --json-input`;
  const { headers: listed = [], timestampMs = -1 } = parsed;
  const [key, value] = [payloadFrom(parsed.key ?? null), payloadFrom(parsed.value)];
  if (value === undefined) return `needs a value that is ${PAYLOAD}`;
  if (key === undefined) return `needs a key that is ${PAYLOAD}`;
  if (typeof timestampMs !== "number" || !Number.isSafeInteger(timestampMs))
    return "needs a timestampMs that is a whole number";
  const headers = [listed].flat().map((it) => ({ key: Object(it).key, value: payloadFrom(Object(it).value)! }));
  if (headers.some((it) => typeof it.key !== "string" || it.value === undefined))
    return "needs headers that are a list of { key, value }";
  return {
    ...place,
    key,
    value,
    headers: [...headers, ...added],
    timestampMs: timestampMs < 0 ? undefined : timestampMs,
  };
}

function payloadFrom(given: unknown): Buffer | string | null | undefined {
  if (given === null || typeof given === "string") return given;
  const { base64 } = Object(given) as { base64?: unknown };
  const bytes = typeof base64 === "string" ? Buffer.from(base64, "base64") : undefined;
  // Node passes over whatever is not base64.
  return bytes?.toString("base64") === base64 ? bytes : undefined;
}
