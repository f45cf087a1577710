/** No length, count or offset delta is this low, so one comparison refuses a bad value and a bad varint alike. */
export const BAD_VARINT = -(2 ** 30);

/** Steps through the zigzag varints of records. Past the end it reads zeros, so callers check `at` afterwards. */
export class Cursor {
  readonly bytes: Uint8Array;
  at: number;

  constructor(bytes: Uint8Array, at: number) {
    this.bytes = bytes;
    this.at = at;
  }

  signed(): number {
    let byte = this.bytes[this.at++] ?? 0;
    const negative = (byte & 1) === 1;
    let magnitude = (byte & 0x7f) >> 1;
    for (let scale = 64; byte > 0x7f; scale *= 128) {
      byte = this.bytes[this.at++] ?? 0;
      magnitude += (byte & 0x7f) * scale;
    }
    return negative ? -magnitude - 1 : magnitude;
  }
}
