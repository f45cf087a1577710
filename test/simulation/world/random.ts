/** A seeded generator (sfc32). Each part of a simulation forks its own, so that one part's draws do not move another's. */
export class Random {
  #a = 0x9e3779b9;
  #b = 0x243f6a88;
  #c: number;
  #counter = 1;

  constructor(seed: number) {
    this.#c = seed | 0;
    for (let round = 0; round < 15; round++) this.#next();
  }

  #next(): number {
    const result = (this.#a + this.#b + this.#counter++) | 0;
    this.#a = this.#b ^ (this.#b >>> 9);
    this.#b = (this.#c + (this.#c << 3)) | 0;
    this.#c = (((this.#c << 21) | (this.#c >>> 11)) + result) | 0;
    return result >>> 0;
  }

  fork(): Random {
    return new Random(this.#next());
  }

  /** At least 0, and below 1. */
  fraction(): number {
    return this.#next() / 2 ** 32;
  }

  /** Both bounds are included. */
  integer(min: number, max: number): number {
    return min + Math.floor(this.fraction() * (max - min + 1));
  }

  /** Each order of magnitude between the positive bounds is as likely as any other. */
  magnitude(min: number, max: number): number {
    return min * (max / min) ** this.fraction();
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.integer(0, choices.length - 1)]!;
  }

  shuffled<T>(items: Iterable<T>): T[] {
    const result = [...items];
    for (let last = result.length - 1; last > 0; last--) {
      const other = this.integer(0, last);
      [result[last], result[other]] = [result[other]!, result[last]!];
    }
    return result;
  }

  bytes(sizeBytes: number): Buffer {
    const words = Buffer.allocUnsafe(4 * Math.ceil(sizeBytes / 4));
    for (let at = 0; at < words.length; at += 4) words.writeUInt32LE(this.#next(), at);
    return words.subarray(0, sizeBytes);
  }
}
