import { KIB } from "../../../base/bytes.ts";
import type { MaybePromise } from "../../../base/maybe-promise.ts";
import type { DecodedRecord } from "../../../protocol/records/read.ts";

const SLICE_BYTES = 64 * KIB;
const MAX_CHARACTER_BYTES = 4;

/** Plain text that a record's key, value or headers must contain, in any case. */
export class Filter {
  readonly #needle: string;
  readonly #pace: () => Promise<void> | undefined;

  constructor(text: string, pace: () => Promise<void> | undefined) {
    this.#needle = text.toLowerCase();
    this.#pace = pace;
  }

  /** It returns a promise only for a large record. */
  matches({ key, value, headers }: DecodedRecord): MaybePromise<boolean> {
    if (this.#needle === "" || headers.some((header) => this.#isIn(header.key))) return true;
    const parts = [key, value, ...headers.map((header) => header.value)].filter((part) => part !== null);
    if (parts.some((part) => part.length > SLICE_BYTES)) return this.#isInSlices(parts);
    return parts.some((part) => this.#isIn(part.toString()));
  }

  /** The slices overlap by as much as a match can take. */
  async #isInSlices(parts: readonly Buffer[]): Promise<boolean> {
    const spanBytes = SLICE_BYTES + this.#needle.length * MAX_CHARACTER_BYTES;
    for (const part of parts) {
      for (let at = 0; at < part.length; at += SLICE_BYTES) {
        if (this.#isIn(part.toString("utf8", at, at + spanBytes))) return true;
        await this.#pace();
      }
    }
    return false;
  }

  #isIn(text: string): boolean {
    return text.toLowerCase().includes(this.#needle);
  }
}
