import { types } from "node:util";
import { messageOf } from "../../base/errors.ts";
import type { Payload } from "../../protocol/records/build.ts";
import { invalidArgument, TailraceError } from "../errors.ts";
import type { Serializer } from "../serializers.ts";
import type { ProducerSettings } from "./options.ts";
import { fieldBytes, lengthOf, varintBytes } from "./payloads.ts";
import type { ProducerHeaders, ProducerRecord } from "./types.ts";

const MAX_TOPIC_LENGTH = 249;
const NO_HEADERS: readonly Payload[] = [];

/** A record that is checked, serialized and measured. */
export interface Entry {
  readonly topic: string;
  /** -1 leaves it to the key. */
  readonly partition: number;
  readonly timestampMs: number;
  key: Payload;
  readonly keyLength: number;
  value: Payload;
  readonly valueLength: number;
  /** Names and values by turns. */
  headers: readonly Payload[];
  /** What the key, the value and the headers take in a batch. */
  readonly fieldsBytes: number;
}

export function entryFor(record: ProducerRecord<unknown, unknown>, settings: ProducerSettings, nowMs: number): Entry {
  const topic = record?.topic;
  if (typeof topic !== "string" || topic === "") throw invalidArgument("A record needs a topic.");
  // Topics share a look-up, and a name that cannot be encoded would fail it for all.
  if (topic.length > MAX_TOPIC_LENGTH) {
    throw new TailraceError("INVALID_TOPIC_EXCEPTION", `A topic's name has at most ${MAX_TOPIC_LENGTH} characters.`);
  }
  const { partition, timestampMs } = record;
  if (partition !== undefined && (partition < 0 || (partition | 0) !== partition))
    throw notWhole("partition", partition);
  // Other fields may come with a consumed record, but this one would lose its meaning unseen.
  if ((record as { timestamp?: unknown }).timestamp !== undefined) {
    throw invalidArgument("A record's time goes in timestampMs, as a number, and not in timestamp.");
  }
  if (timestampMs !== undefined && !(Number.isSafeInteger(timestampMs) && timestampMs >= 0)) {
    throw notWhole("timestampMs", timestampMs);
  }
  // A tombstone deletes data, so a misspelt field must not make one.
  if (record.value === undefined) throw invalidArgument("A record needs a value. Give null for a tombstone.");
  const key = serialize(settings.key, record.key ?? null, "key");
  const value = serialize(settings.value, record.value, "value");
  const headers = record.headers === undefined ? NO_HEADERS : flatten(record.headers);
  const keyLength = lengthOf(key);
  const valueLength = lengthOf(value);
  let fieldsBytes = fieldBytes(keyLength) + fieldBytes(valueLength) + varintBytes(headers.length >> 1);
  for (let i = 0; i < headers.length; i++) fieldsBytes += fieldBytes(lengthOf(headers[i]!));
  if (fieldsBytes > settings.bufferBytes) {
    const message = `A record takes ${fieldsBytes} bytes, and the producer's bufferBytes is ${settings.bufferBytes}.`;
    throw new TailraceError("MESSAGE_TOO_LARGE", message);
  }
  return {
    topic,
    partition: partition ?? -1,
    timestampMs: timestampMs ?? nowMs,
    key,
    keyLength,
    value,
    valueLength,
    headers,
    fieldsBytes,
  };
}

/** For an entry that must wait: its caller may overwrite the bytes meanwhile. */
export function detach(entry: Entry): void {
  entry.key = copyOf(entry.key);
  entry.value = copyOf(entry.value);
  if (entry.headers.length > 0) entry.headers = entry.headers.map(copyOf);
}

function copyOf(payload: Payload): Payload {
  return payload === null || typeof payload === "string" ? payload : Buffer.from(payload);
}

function serialize(serializer: Serializer<never>, value: unknown, part: string): Payload {
  if (value === null) return null;
  let payload: unknown;
  try {
    payload = serializer.serialize(value as never);
  } catch (cause) {
    const message = `A record's ${part} cannot be serialized: ${messageOf(cause)}`;
    throw new TailraceError("SERIALIZATION_FAILED", message, { cause });
  }
  // A serializer may write each result over its last, and all of a call's records are serialized before any is taken.
  if (isBytesOrText(payload)) return payload === value ? payload : copyOf(payload);
  const message = `A record's ${part} must come to bytes or text, not ${typeof payload}. Give the producer a ${part} serializer, such as json().`;
  throw new TailraceError("SERIALIZATION_FAILED", message);
}

/** A test runner's sandbox has a Uint8Array of its own, which `instanceof` does not know. */
function isBytesOrText(value: unknown): value is Uint8Array | string {
  return typeof value === "string" || value instanceof Uint8Array || types.isUint8Array(value);
}

function flatten(headers: ProducerHeaders): Payload[] {
  const flat: Payload[] = [];
  if (Array.isArray(headers)) {
    for (const header of headers) addHeader(flat, header?.key, header?.value);
  } else if (typeof headers === "object" && headers !== null && !(Symbol.iterator in headers)) {
    const byName = headers as Record<string, unknown>;
    for (const name of Object.keys(byName)) if (byName[name] !== undefined) addHeader(flat, name, byName[name]);
  } else {
    throw invalidArgument("A record's headers must be a plain object, or an array of { key, value }.");
  }
  return flat;
}

function addHeader(flat: Payload[], name: unknown, value: unknown): void {
  if (typeof name !== "string") throw invalidArgument("A header's name must be text.");
  if (value !== null && !isBytesOrText(value)) throw invalidArgument(`Header ${name} must be bytes, text or null.`);
  flat.push(name, value);
}

function notWhole(field: string, value: unknown): TailraceError {
  return invalidArgument(`A record's ${field} must be a whole number from 0 up, not ${String(value)}.`);
}
