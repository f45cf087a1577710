import { Errors, Refusal } from "../protocol/errors.ts";

export const DUPLICATE_TOPIC = new Refusal(Errors.INVALID_REQUEST, "The request lists this topic more than once.");

/** Parts the items whose key occurs once from the keys that repeat. Kafka refuses each of those once, as ambiguous. */
export function splitDuplicates<T>(
  items: readonly T[],
  keyOf: (item: T) => string,
): { unique: T[]; repeated: string[] } {
  const seen = new Set<string>();
  const repeated = new Set<string>();
  for (const key of items.map(keyOf)) (seen.has(key) ? repeated : seen).add(key);
  return { unique: items.filter((item) => !repeated.has(keyOf(item))), repeated: [...repeated] };
}
