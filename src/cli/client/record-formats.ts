// How records become output.
import type { ConsumerRecord } from "../../client.ts";
import { Printer } from "../printer.ts";
import { printable } from "../text.ts";

export interface OutputFlags {
  readonly json?: boolean;
  readonly keySeparator?: Buffer;
  readonly delimiter?: Buffer;
  readonly nullMarker?: string;
}

type RawRecord = ConsumerRecord<Uint8Array, Uint8Array>;

/** Its result holds until its next call. */
export type Formatter = (records: readonly RawRecord[]) => Uint8Array | string;

export function formatter(flags: OutputFlags, isTerminal: boolean): Formatter {
  const { keySeparator, delimiter = Buffer.from("\n") } = flags;
  if (flags.json) return jsonFormatter(delimiter);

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

/** The records of a call are of one partition. */
function jsonFormatter(delimiter: Buffer): Formatter {
  const printer = new Printer();
  return (records) => {
    let opening: Buffer | undefined;
    for (const { topic, partition, offset, timestampMs, key, value, headers } of records) {
      opening ??= Buffer.from(`{"topic":${printable(JSON.stringify(topic))},"partition":${partition},"offset":`);
      printer.bytes(opening).ascii(String(offset)).ascii(',"timestampMs":').ascii(String(timestampMs));
      printer.ascii(',"key":').payload(key).ascii(',"value":').payload(value);
      printer.ascii(',"headers":').headers(headers).ascii("}").bytes(delimiter);
    }
    return printer.take();
  };
}
