import { asBuffer, KIB } from "../base/bytes.ts";
import { payloadOf, printable } from "./text.ts";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** JSON's letter for each control character that has one. */
const SHORT_ESCAPES = new Map(Array.from("\b\t\n\f\r", (it) => [it.charCodeAt(0), JSON.stringify(it).charCodeAt(2)]));

/** Gathers records as printable JSON, straight from their bytes to the output's. Going through strings takes far longer. */
export class Printer {
  sizeBytes = 0;
  #bytes = Buffer.allocUnsafe(64 * KIB);

  /** For short pieces, such as punctuation and numbers. */
  ascii(text: string): this {
    const bytes = this.#withRoom(text.length);
    let at = this.sizeBytes;
    for (let i = 0; i < text.length; i++) bytes[at++] = text.charCodeAt(i);
    this.sizeBytes = at;
    return this;
  }

  /** As it is, in UTF-8. */
  text(text: string): this {
    const bytes = this.#withRoom(Buffer.byteLength(text));
    this.sizeBytes += bytes.write(text, this.sizeBytes);
    return this;
  }

  /** For a piece that is printed often, and so worth encoding once. */
  bytes(piece: Uint8Array): this {
    this.#withRoom(piece.length).set(piece, this.sizeBytes);
    this.sizeBytes += piece.length;
    return this;
  }

  json(value: unknown): this {
    return this.text(printable(JSON.stringify(value)));
  }

  /** The JSON of `payloadOf`. */
  payload(payload: Uint8Array | null): this {
    if (payload === null) return this.ascii("null");
    const { length } = payload;
    const bytes = this.#withRoom(2 * length + 2);
    let at = this.sizeBytes;
    bytes[at++] = QUOTE;
    for (let i = 0; i < length; i++) {
      let byte = payload[i]!;
      if (byte === QUOTE || byte === BACKSLASH) bytes[at++] = BACKSLASH;
      else if (byte < 0x20 || byte > 0x7e) {
        const letter = SHORT_ESCAPES.get(byte);
        if (letter === undefined) return this.json(payloadOf(asBuffer(payload)));
        bytes[at++] = BACKSLASH;
        byte = letter;
      }
      bytes[at++] = byte;
    }
    bytes[at++] = QUOTE;
    this.sizeBytes = at;
    return this;
  }

  /** A JSON array of `{ key, value }`. */
  headers(headers: readonly { readonly key: string; readonly value: Buffer | null }[]): this {
    if (headers.length === 0) return this.ascii("[]");
    return this.json(headers.map(({ key, value }) => ({ key, value: payloadOf(value) })));
  }

  /** What has been gathered. It is overwritten by what is printed next. */
  take(): Buffer {
    const gathered = this.#bytes.subarray(0, this.sizeBytes);
    this.sizeBytes = 0;
    return gathered;
  }

  #withRoom(moreBytes: number): Buffer {
    const neededBytes = this.sizeBytes + moreBytes;
    if (neededBytes <= this.#bytes.length) return this.#bytes;
    const larger = Buffer.allocUnsafe(Math.max(neededBytes, 2 * this.#bytes.length));
    this.#bytes.copy(larger, 0, 0, this.sizeBytes);
    return (this.#bytes = larger);
  }
}
