import { MIB } from "../../../base/bytes.ts";

/** Putting more into lower case at once would hold the event loop. */
const MAX_SIFTED_BYTES = MIB;
/** Bounds what one comparison costs. */
const MAX_CLUE_LENGTH = 32;
/** The only characters outside ASCII whose lower case has ASCII in it. */
const DISGUISES = [
  { letter: "i", bytes: Buffer.from("\u0130") },
  { letter: "k", bytes: Buffer.from("\u212A") },
];

/**
 * Rules out most records that a filter cannot match, with one search of their whole batch and none decoded. It looks
 * for the filter's longest run of ASCII, which is the same bytes in UTF-8 and in Latin-1.
 */
export class Sieve {
  readonly #clue: string;
  readonly #disguises: readonly Buffer[];
  /** A character for each byte of the batch. Undefined if every record passes. */
  #text: string | undefined;
  #clueAt = -1;

  constructor(filter: string) {
    const runs = filter.toLowerCase().split(/\P{ASCII}/u);
    this.#clue = runs.reduce((longest, run) => (run.length > longest.length ? run : longest)).slice(0, MAX_CLUE_LENGTH);
    this.#disguises = DISGUISES.filter(({ letter }) => this.#clue.includes(letter)).map(({ bytes }) => bytes);
  }

  /** Takes the plain records of the next batch. */
  load(plain: Buffer): void {
    const canSift =
      this.#clue !== "" && plain.length <= MAX_SIFTED_BYTES && !this.#disguises.some((bytes) => plain.includes(bytes));
    this.#text = canSift ? plain.toString("latin1").toLowerCase() : undefined;
    this.#clueAt = -1;
  }

  /** Whether the record in that range of them may match. Ask in their order. */
  passes(start: number, end: number): boolean {
    const text = this.#text;
    if (text === undefined) return true;
    if (this.#clueAt < start) {
      const at = text.indexOf(this.#clue, start);
      this.#clueAt = at < 0 ? text.length : at;
    }
    return this.#clueAt < end;
  }
}
