/** A bit for each index from the first on. Partitions that are dealt round several directories form no runs. */
export function toBitmap(ascending: readonly number[]): { first: number; bitmap: Uint8Array } {
  const first = ascending[0]!;
  const bitmap = new Uint8Array(((ascending.at(-1)! - first) >> 3) + 1);
  for (const index of ascending) bitmap[(index - first) >> 3]! |= 1 << ((index - first) & 7);
  return { first, bitmap };
}

export function fromBitmap(first: number, bitmap: Uint8Array): number[] {
  const indexes = [];
  for (let bit = 0; bit < bitmap.length * 8; bit++) if ((bitmap[bit >> 3]! >> (bit & 7)) & 1) indexes.push(first + bit);
  return indexes;
}
