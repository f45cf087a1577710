// How records become output.
import { asBuffer } from "../../base/bytes.ts";
import type { ConsumerRecord } from "../../client.ts";
import { payloadOf, printable } from "../text.ts";

export interface OutputFlags {
  readonly json?: boolean;
  readonly keySeparator?: Buffer;
  readonly delimiter?: Buffer;
  readonly nullMarker?: string;
}

type RawRecord = ConsumerRecord<Uint8Array, Uint8Array>;

export type Formatter = (records: readonly RawRecord[]) => Uint8Array | string;

export function formatter(flags: OutputFlags, isTerminal: boolean): Formatter {
  const { keySeparator, delimiter = Buffer.from("\n") } = flags;
  if (flags.json) return (records) => records.map((record) => printable(asJson(record)) + String(delimiter)).join("");

  const absent = Buffer.from(flags.nullMarker ?? "");
  const asBytes = (records: readonly RawRecord[]): Buffer => {
    let sizeBytes = records.length * (delimiter.length + (keySeparator?.length ?? 0));
    for (const { key, value } of records)
      sizeBytes += (value ?? absent).length + (keySeparator ? (key ?? absent).length : 0);
    const output = Buffer.allocUnsafe(sizeBytes);
    let at = 0;
    const put = (bytes: Uint8Array): void => {
      if (bytes.length === 1) output[at] = bytes[0]!;
      else output.set(bytes, at);
      at += bytes.length;
    };
    for (const { key, value } of records) {
      if (keySeparator !== undefined) {
        put(key ?? absent);
        put(keySeparator);
      }
      put(value ?? absent);
      put(delimiter);
    }
    return output;
  };
  // A terminal obeys control characters, and whoever wrote a record must not get to command it.
  return isTerminal ? (records) => String(asBytes(records)).replace(/[^\P{Cc}\t\n]/gu, printable) : asBytes;
}

function asJson({ topic, partition, offset, timestampMs, key, value, headers }: RawRecord): string {
  const listed = headers.map((header) => ({ key: header.key, value: payloadOf(header.value) }));
  return JSON.stringify({
    topic,
    partition,
    offset,
    timestampMs,
    key: payloadOf(key && asBuffer(key)),
    value: payloadOf(value && asBuffer(value)),
    headers: listed,
  });
}
