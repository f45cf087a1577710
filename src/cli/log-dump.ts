import { promisify } from "node:util";
import { KIB } from "../base/bytes.ts";
import { systemCode } from "../base/errors.ts";
import { dump, type DumpItem } from "../log/inspection/dump.ts";
import * as header from "../protocol/records/batch.ts";
import { markerIn } from "../protocol/records/marker.ts";
import { type DecodedRecord, readBatch } from "../protocol/records/read.ts";
import { MalformedError } from "../protocol/reader.ts";
import { describeRange, readingDisk, runCommand } from "./log-output.ts";
import { Printer } from "./printer.ts";
import { printable } from "./text.ts";

export interface DumpFlags {
  readonly records?: boolean;
  readonly from?: number;
  readonly json?: boolean;
}

/** One line of output, other than a record's. Fields that are undefined are left out. */
interface Line {
  readonly type: "file" | "batch" | "entry" | "damage";
  readonly [field: string]: unknown;
}

const WRITE_BYTES = 64 * KIB;

export function dumpLogs(paths: readonly string[], flags: DumpFlags): Promise<number> {
  const options = { fromOffset: flags.from ?? 0, withRecords: flags.records === true };
  const write = promisify<Buffer, void>(process.stdout.write.bind(process.stdout));
  let status = 0;
  const printer = new Printer();
  const printRecord = flags.json ? recordAsJson : recordAsText;
  const print = async (items: readonly DumpItem[]): Promise<void> => {
    for (const item of items) {
      for (const line of linesOf(item, flags)) {
        if ("type" in line) {
          if (line.type === "damage") status = 1;
          printer.text(printable(flags.json ? JSON.stringify(line) : asText(line, item)));
        } else printRecord(printer, line);
        if (printer.ascii("\n").sizeBytes >= WRITE_BYTES) await write(printer.take());
      }
    }
    await write(printer.take());
  };
  return runCommand(async () => {
    try {
      for (const path of paths) await dump(readingDisk, path, options, print);
    } catch (error) {
      if (systemCode(error) !== "EPIPE") throw error;
    }
    return status;
  });
}

function* linesOf(item: DumpItem, flags: DumpFlags): Generator<Line | DecodedRecord> {
  switch (item.kind) {
    case "file":
      return yield { type: "file", path: item.path, sizeBytes: item.sizeBytes };
    case "entry":
      return yield { type: "entry", ...item.entry };
    case "damage":
      return yield { type: "damage", path: item.path, ...item.range };
    case "batch":
      try {
        const { bytes, position } = item;
        yield batchLine(bytes, position);
        for (const record of flags.records && !header.isControl(bytes) ? readBatch(bytes).records : []) {
          if (record.offset >= (flags.from ?? 0)) yield record;
        }
      } catch (error) {
        if (!(error instanceof MalformedError)) throw error;
        yield { type: "damage", fromPosition: item.position, reason: error.message };
      }
  }
}

function batchLine(batch: Uint8Array, position: number): Line {
  const marker = header.isControl(batch) ? markerIn(batch) : undefined;
  const producer = {
    producerId: header.producerIdOf(batch),
    producerEpoch: header.producerEpochOf(batch),
    baseSequence: header.baseSequenceOf(batch),
  };
  return {
    type: "batch",
    baseOffset: header.baseOffsetOf(batch),
    lastOffset: header.lastOffsetOf(batch),
    recordCount: header.recordCountOf(batch),
    position,
    sizeBytes: header.batchSizeOf(batch),
    leaderEpoch: header.leaderEpochOf(batch),
    compression: header.compressionOf(batch),
    maxTimestampMs: header.maxTimestampOf(batch),
    logAppendTime: header.isLogAppendTime(batch) || undefined,
    ...(producer.producerId >= 0 ? producer : {}),
    transactional: header.isTransactional(batch) || undefined,
    control: header.isControl(batch) || undefined,
    marker: marker && (marker.committed ? "commit" : "abort"),
    coordinatorEpoch: marker?.coordinatorEpoch,
  };
}

function recordAsJson(printer: Printer, { offset, timestampMs, key, value, headers }: DecodedRecord): void {
  printer.ascii('{"type":"record","offset":').ascii(String(offset)).ascii(',"timestampMs":').ascii(String(timestampMs));
  printer.ascii(',"key":').payload(key).ascii(',"value":').payload(value);
  printer.ascii(',"headers":').headers(headers).ascii("}");
}

function recordAsText(printer: Printer, { offset, timestampMs, key, value, headers }: DecodedRecord): void {
  printer.ascii("  record offset=").ascii(String(offset)).ascii(" timestampMs=").ascii(String(timestampMs));
  printer.ascii(" key=").payload(key).ascii(" value=").payload(value);
  if (headers.length > 0) printer.ascii(" headers=").headers(headers);
}

function asText({ type, ...fields }: Line, item: DumpItem): string {
  if (item.kind === "damage") return `DAMAGE ${item.path}: ${describeRange(item.range)}: ${item.range.reason}.`;
  const pairs = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return `${type} ${pairs.join(" ")}`;
}
