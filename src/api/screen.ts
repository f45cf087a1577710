import type { Refusal } from "../protocol/errors.ts";

/** Parts a request's items into those that go on to be served, and the answers to the others. */
export function screen<Item, Answer>(
  items: Iterable<Item>,
  check: (item: Item) => Refusal | undefined,
  refuse: (item: Item, refusal: Refusal) => Answer,
): [allowed: Item[], refused: Answer[]] {
  const allowed: Item[] = [];
  const refused: Answer[] = [];
  for (const item of items) {
    const refusal = check(item);
    if (refusal === undefined) allowed.push(item);
    else refused.push(refuse(item, refusal));
  }
  return [allowed, refused];
}
