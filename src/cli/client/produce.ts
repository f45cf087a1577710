import { type Command, Option } from "commander";
import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { KIB } from "../../base/bytes.ts";
import { messageOf, systemCode } from "../../base/errors.ts";
import type { ProducerOptions } from "../../client.ts";
import { onAbort } from "../../client/waiting.ts";
import { COMPRESSIONS } from "../../protocol/compression/names.ts";
import { integer, pair, repeated, separator } from "./arguments.ts";
import { command } from "./command.ts";
import { plural, size } from "./format.ts";
import { type FormatFlags, lineParser } from "./line-formats.ts";
import { LineSplitter } from "./lines.ts";
import type { Session } from "./session.ts";
import { CommandError, Status } from "./status.ts";
import { Upload } from "./upload.ts";

export interface ProducerFlags {
  readonly compression?: ProducerOptions["compression"];
  readonly acks?: "all" | "1" | "0";
}

interface ProduceFlags extends FormatFlags, ProducerFlags {
  readonly delimiter?: Buffer;
}

const READ_BYTES = 128 * KIB;

export function addProduceCommand(program: Command): void {
  addProducerFlags(
    command(program, "produce <topic> [file]", "Write a record for each line of a file, or of standard input", produce),
  )
    .option("--key-separator <text>", "a line is a key, this, and a value; \\t is a tab", separator)
    .option("--header <name=value>", "give every record this header; may be repeated", repeated(pair))
    .option("--partition <number>", "default: by the key, or spread", integer(0))
    .option("--delimiter <text>", "cut at exactly this, and keep every other byte (default: LF or CRLF)", separator)
    .option("--null-marker <text>", "a key or value that is this text is sent as null")
    .addOption(
      new Option("--json-input", "lines are what `consume --json` prints").conflicts(["keySeparator", "nullMarker"]),
    );
}

export function addProducerFlags(declared: Command): Command {
  return declared
    .addOption(new Option("--compression <codec>", "how batches are compressed").choices(COMPRESSIONS))
    .addOption(
      new Option("--acks <count>", "which replicas must have a record").choices(["all", "1", "0"]).default("all"),
    );
}

export function producerOptions({ timeoutMs }: Session, { compression, acks }: ProducerFlags): ProducerOptions {
  return { compression, acks: acks === "1" ? 1 : acks === "0" ? 0 : "all", deliveryTimeoutMs: Math.max(1, timeoutMs) };
}

async function produce(
  session: Session,
  topic: string,
  file: string | undefined,
  flags: ProduceFlags,
): Promise<number> {
  const isStdin = file === undefined || file === "-";
  const isTyped = isStdin && process.stdin.isTTY;
  if (isTyped) session.note("Type a record a line. Ctrl-D ends.");
  const headerBytes = Buffer.byteLength((flags.header ?? []).flat().join(""));
  const upload = new Upload(session, producerOptions(session, flags), headerBytes);
  const parse = lineParser(topic, flags);
  const splitter: LineSplitter = new LineSplitter(flags.delimiter, (bytes, start, end) => {
    const record = parse(bytes, start, end);
    if (typeof record === "string") throw new CommandError(`Line ${splitter.lineNumber} ${record}.`);
    if (record !== undefined) upload.add(record, end - start, splitter.lineNumber);
  });

  let status: number = Status.OK;
  let reported: unknown;
  const fail = (error: unknown): void => {
    if (error !== reported) status = session.report((reported = error));
  };
  try {
    const input = isStdin ? process.stdin : createReadStream(file, { highWaterMark: READ_BYTES });
    // A file on standard input stays open after its end, when nothing else would take the failure.
    input.on("error", () => {});
    // Input may be silent for hours, and a failure must not wait for it.
    for (const signal of [session.signal, upload.failed]) onAbort(signal, () => input.destroy(signal.reason));
    for await (const chunk of chunksOf(input, isStdin ? "Standard input" : file)) {
      splitter.push(chunk);
      await upload.send();
    }
    splitter.end();
  } catch (error) {
    fail(error);
  }
  // After a bad line or Ctrl-C too, the whole lines before it are seen through.
  await upload.finish().catch(fail);

  const { storedRecords: records, storedBytes: bytes, doubtfulRecords: unconfirmed } = upload;
  await session.print({ topic, records, bytes, unconfirmed }, () => []);
  const written = `${plural(records, "record")} ${records === 1 ? "was" : "were"} written to ${topic} (${size(bytes)})`;
  if (unconfirmed > 0 && records > 0) session.note(`${written}, and some of ${unconfirmed} more may have been.`);
  else if (status === Status.OK ? process.stderr.isTTY : records > 0) session.note(`${written}.`);
  return status;
}

async function* chunksOf(input: Readable, name: string): AsyncGenerator<Buffer> {
  try {
    yield* input;
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    const reason = systemCode(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    throw new CommandError(`${name} cannot be read: ${reason}.`);
  }
}
