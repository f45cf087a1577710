// Changes to bytes and text that are otherwise well formed.
import type { Random } from "../simulation/world/random.ts";

/** Lengths and counts at their edges, as fixed-width integers and as varints. */
const EDGES = ["00", "01", "7f", "80", "ff", "7fff", "ffff", "00000000", "7fffffff", "80000000", "ffffffff"]
  .concat("ffffffff07", "ffffffff0f", "8080808080", "ffffffffffffffffff01", "7fffffffffffffff", "8000000000000000")
  .map((hex) => Buffer.from(hex, "hex"));

/** A copy with up to three changes, all at or after `from`. */
export function damaged(random: Random, original: Uint8Array, from = 0): Buffer {
  let bytes = Buffer.from(original);
  for (let left = random.pick([1, 1, 2, 3]); left > 0 && bytes.length > from; left--) {
    // Headers, where most of the structure is, get more than their share.
    const at = random.integer(from, Math.min(bytes.length, from + random.pick([24, 96, Infinity])) - 1);
    const edge = random.pick(EDGES);
    const splice = (length: number, insert: Uint8Array) =>
      Buffer.concat([bytes.subarray(0, at), insert, bytes.subarray(at + length)]);
    bytes = random.pick([
      () => splice(1, Buffer.of(bytes[at]! ^ (1 << random.integer(0, 7)))),
      () => splice(1, Buffer.of(bytes[at]! + random.pick([-1, 1]))),
      () => splice(1, random.bytes(1)),
      () => splice(edge.length, edge),
      () => splice(1, edge),
      () => splice(0, bytes.subarray(at, at + random.integer(1, 64))),
      () => splice(random.integer(1, 8), Buffer.alloc(0)),
      () => bytes.subarray(0, at),
    ])();
  }
  return bytes;
}

const MARKS = [
  ...Array.from(`\0\x01\t\r\n ,;=:"'\\/*#$()[]{}.-é\ufeff\u{1f600}`),
  "=2C",
  "=3D",
  "/*",
  "*/",
  "//",
  "__proto__",
];

/** Punctuation goes in, pieces go out, and pieces repeat until a parser that is not linear shows it. */
export function garbled(random: Random, original: string): string {
  let text = original;
  for (let left = random.integer(0, 3); left > 0; left--) {
    const at = random.integer(0, text.length);
    const end = at + random.integer(0, 6);
    const piece = random.pick([random.pick(MARKS), random.pick(MARKS), text.slice(at, end), ""]);
    const count = random.chance(0.02) ? random.integer(1000, 20_000) : random.pick([1, 1, 2]);
    text = text.slice(0, at) + piece.repeat(count) + text.slice(random.pick([at, end]));
  }
  return text;
}
