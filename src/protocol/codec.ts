import { generateReader, generateWriter, type ReadFunction, type WriteFunction } from "./generate.ts";
import { Reader } from "./reader.ts";
import type { Read, Shape, Written } from "./schema.ts";
import { Writer } from "./writer.ts";

/** Reads and writes one message. The code for a version is generated when that version is first used. */
export class Codec<S extends Shape> {
  readonly shape: S;
  readonly #flexibleFrom: number;
  readonly #readers: (ReadFunction | undefined)[] = [];
  readonly #writers: (WriteFunction | undefined)[] = [];

  constructor(shape: S, flexibleFrom = Infinity) {
    this.shape = shape;
    this.#flexibleFrom = flexibleFrom;
  }

  /** Throws `MalformedError`. */
  read(reader: Reader, version: number): Read<S> {
    const read = (this.#readers[version] ??= generateReader(this.shape, version, version >= this.#flexibleFrom));
    return read(reader) as Read<S>;
  }

  write(writer: Writer, version: number, value: Written<S>): void {
    const write = (this.#writers[version] ??= generateWriter(this.shape, version, version >= this.#flexibleFrom));
    write(writer, value);
  }

  decode(bytes: Buffer, version: number): Read<S> {
    return this.read(new Reader(bytes), version);
  }

  encode(value: Written<S>, version: number): Buffer {
    const writer = new Writer();
    this.write(writer, version, value);
    return writer.written();
  }
}
