import fc from "fast-check";

const byte = fc.oneof(fc.constantFrom(0, 1, 2, 3, 0x7f, 0x80, 0xff), fc.nat(255));

const mutation = fc.record({
  kind: fc.constantFrom("set", "set", "flip", "flip", "insert", "delete", "cut"),
  place: fc.noBias(fc.nat()),
  byte,
});

export const mutations = fc.array(mutation, { minLength: 1, maxLength: 3 });

/** A copy with the changes made, all of them at or after `from`. */
export function mutate(original, changes, from = 0) {
  const bytes = [...original];
  for (const { kind, place, byte } of changes) {
    if (bytes.length <= from) break;
    const at = from + (place % (bytes.length - from));
    if (kind === "set") bytes[at] = byte;
    else if (kind === "flip") bytes[at] ^= 1 << (byte % 8);
    else if (kind === "insert") bytes.splice(at, 0, byte);
    else if (kind === "delete") bytes.splice(at, 1);
    else bytes.length = at;
  }
  return Buffer.from(bytes);
}
