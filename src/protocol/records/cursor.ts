/** Steps through records that were checked when they were admitted. Past the end it reads zeros. */
export class Cursor {
  readonly bytes: Uint8Array;
  at = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  /** Moves to the next record's timestamp delta, past its length and its unused attributes. Returns where it ends. */
  enterRecord(): number {
    const sizeBytes = this.signed();
    return this.at++ + sizeBytes;
  }

  /** A zigzag varint, exact within 2^53 of zero. */
  signed(): number {
    const { bytes, at } = this;
    let zigzag = bytes[at]!;
    if (zigzag < 0x80) this.at = at + 1;
    else if (bytes[at + 1]! < 0x80) {
      zigzag = (zigzag & 0x7f) | (bytes[at + 1]! << 7);
      this.at = at + 2;
    } else return this.#longSigned();
    return (zigzag >> 1) ^ -(zigzag & 1);
  }

  #longSigned(): number {
    let byte = this.#byte();
    const negative = (byte & 1) === 1;
    let magnitude = (byte & 0x7f) >> 1;
    for (let scale = 64; byte > 0x7f; scale *= 128) {
      byte = this.#byte();
      magnitude += (byte & 0x7f) * scale;
    }
    return negative ? -magnitude - 1 : magnitude;
  }

  exactSigned(): bigint {
    let zigzag = 0n;
    for (let shift = 0n, byte = 0x80; byte > 0x7f; shift += 7n) {
      byte = this.#byte();
      zigzag |= BigInt(byte & 0x7f) << shift;
    }
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  }

  #byte(): number {
    return this.bytes[this.at++] ?? 0;
  }
}
