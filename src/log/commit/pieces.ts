/** Ends a chain. */
export const NO_PIECE = -1;

const ADDRESS = 0;
const LENGTH = 1;
const PREVIOUS = 2;
const FIELD_COUNT = 3;

/**
 * Ranges of the arena, chained from a segment's newest held bytes back to its oldest. They share one table, since a
 * list for each of thousands of segments costs cache misses at every append, and grows old enough to need a full collection.
 */
export class Pieces {
  #table = new Int32Array(0);
  #usedLength = 0;
  #firstFree = NO_PIECE;

  add(address: number, length: number, previous: number): number {
    let piece = this.#firstFree;
    if (piece === NO_PIECE) piece = this.#fresh();
    else this.#firstFree = this.previousOf(piece);
    const table = this.#table;
    table[piece + ADDRESS] = address;
    table[piece + LENGTH] = length;
    table[piece + PREVIOUS] = previous;
    return piece;
  }

  addressOf(piece: number): number {
    return this.#table[piece + ADDRESS]! >>> 0;
  }

  lengthOf(piece: number): number {
    return this.#table[piece + LENGTH]!;
  }

  previousOf(piece: number): number {
    return this.#table[piece + PREVIOUS]!;
  }

  /** Returns the piece before it. */
  free(piece: number): number {
    const previous = this.previousOf(piece);
    this.#table[piece + PREVIOUS] = this.#firstFree;
    this.#firstFree = piece;
    return previous;
  }

  #fresh(): number {
    if (this.#usedLength === this.#table.length) {
      const larger = new Int32Array(Math.max(256 * FIELD_COUNT, 2 * this.#usedLength));
      larger.set(this.#table);
      this.#table = larger;
    }
    return (this.#usedLength += FIELD_COUNT) - FIELD_COUNT;
  }
}
