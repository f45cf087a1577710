import { MIB, view } from "../../base/bytes.ts";
import { CommandError } from "./status.ts";

const LF = 0x0a;
const CR = 0x0d;
const UTF8_MARK = Buffer.from("\uFEFF");

/** Far more than a broker takes by default. It bounds the memory that input without a delimiter can take. */
export const MAX_LINE_BYTES = 128 * MIB;

/** A line is `bytes` from `start` to `end`. */
export type OnLine = (bytes: Buffer, start: number, end: number) => void;

/**
 * Cuts chunks of input into lines. With a delimiter it keeps every other byte. Without one the input is text: a line
 * ends with LF or CRLF, and a byte order mark is no part of the first.
 */
export class LineSplitter {
  /** Of the line that was given last, from 1. */
  lineNumber = 0;
  readonly #delimiter: Buffer | undefined;
  readonly #onLine: OnLine;
  /** The start of a line, from earlier chunks. */
  #pieces: Uint8Array[] = [];
  #piecesBytes = 0;
  /** The last few of those bytes, which may begin a delimiter. */
  #tail = Buffer.alloc(0);

  constructor(delimiter: Buffer | undefined, onLine: OnLine) {
    this.#delimiter = delimiter;
    this.#onLine = onLine;
  }

  /** The chunk must stay as it is. */
  push(fresh: Buffer): void {
    const chunk = this.#tail.length === 0 ? fresh : Buffer.concat([this.#tail, fresh]);
    const width = this.#delimiter?.length ?? 1;
    const needle = width > 1 ? this.#delimiter! : (this.#delimiter?.[0] ?? LF);
    let start = 0;
    for (let end; (end = chunk.indexOf(needle, start)) >= 0; start = end + width) this.#finish(chunk, start, end, true);

    const tailStart = Math.max(start, chunk.length - width + 1);
    this.#tail = Buffer.from(chunk.subarray(tailStart));
    if (tailStart > start) this.#pieces.push(view(chunk, start, tailStart));
    this.#piecesBytes += tailStart - start;
    if (this.#piecesBytes > MAX_LINE_BYTES) {
      throw new CommandError(`Line ${this.lineNumber + 1} is longer than 128 MiB: check --delimiter.`);
    }
  }

  /** The last line needs no delimiter. */
  end(): void {
    if (this.#piecesBytes + this.#tail.length > 0) this.#finish(this.#tail, 0, this.#tail.length, false);
  }

  #finish(bytes: Buffer, start: number, end: number, isDelimited: boolean): void {
    if (this.#piecesBytes > 0) {
      bytes = Buffer.concat([...this.#pieces, view(bytes, start, end)]);
      [start, end, this.#pieces, this.#piecesBytes] = [0, bytes.length, [], 0];
    }
    this.lineNumber++;
    if (this.#delimiter === undefined) {
      if (isDelimited && end > start && bytes[end - 1] === CR) end--;
      if (this.lineNumber === 1) start += markBytes(bytes.subarray(start, end), isDelimited);
    }
    this.#onLine(bytes, start, end);
  }
}

/** Refuses the two kinds of text file that would otherwise be cut in the wrong places without a word. */
function markBytes(first: Buffer, isDelimited: boolean): number {
  if (first.length >= 2 && [0xfffe, 0xfeff].includes(first.readUInt16BE())) {
    throw new CommandError("The input is UTF-16: save it as UTF-8, or keep its bytes with --delimiter '\\n'.");
  }
  if (!isDelimited && first.includes(CR)) {
    throw new CommandError("The input has CR and no LF: use --delimiter '\\r', or '\\n' to send it as one record.");
  }
  return first.subarray(0, UTF8_MARK.length).equals(UTF8_MARK) ? UTF8_MARK.length : 0;
}
