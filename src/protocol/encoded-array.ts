import type { Codec } from "./codec.ts";
import type { EncodedElements, Shape, Written } from "./schema.ts";
import { Writer } from "./writer.ts";

/** The value of a `longArray`, written an element at a time, so that its maker can pause between them. */
export class EncodedArray<S extends Shape> implements EncodedElements {
  length = 0;
  readonly errorCounts = new Map<number, number>();
  readonly #element: Codec<S>;
  readonly #version: number;
  readonly #writer = new Writer();

  constructor(element: Codec<S>, version: number) {
    this.#element = element;
    this.#version = version;
    this.#writer.errorCounts = this.errorCounts;
  }

  get bytes(): Uint8Array {
    return this.#writer.view(0, this.#writer.length);
  }

  push(value: Written<S>): void {
    this.#element.write(this.#writer, this.#version, value);
    this.length++;
  }

  clear(): void {
    this.#writer.reset();
    if (this.errorCounts.size > 0) this.errorCounts.clear();
    this.length = 0;
  }
}
