import type { Random } from "../simulation/world/random.ts";

const MAX_ITEM_CHARS = 400;

function* arraysIn(value: unknown): Generator<unknown[]> {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return;
  if (Array.isArray(value) && value.length > 0 && JSON.stringify(value[0]).length <= MAX_ITEM_CHARS) yield value;
  for (const part of Object.values(value)) yield* arraysIn(part);
}

/** Makes one of the message's arrays that long, of copies that are all alike or differ in one field. */
export function widen(random: Random, message: object, length: number): void {
  const array = random.pick([...arraysIn(message)]);
  if (array === undefined) return;
  const [first] = array;
  const differs = random.chance(0.7);
  const varied = (value: unknown, index: number) =>
    !differs ? value : typeof value === "number" ? index : typeof value === "string" ? `${value}${index}` : value;
  const field = typeof first === "object" ? random.pick(Object.keys(first!).slice(0, 2)) : undefined;
  for (let index = array.length; index < length; index++) {
    array.push(field === undefined ? varied(first, index) : { ...first!, [field]: varied(first![field], index) });
  }
}
