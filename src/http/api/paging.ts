import { compareText } from "../../client/admin/partitions.ts";
import type { Page, PageQuery } from "./types.ts";

export function pageOf<Item>(
  all: readonly Item[],
  { skip, limit }: Required<PageQuery>,
  missing: string | null,
): Page<Item> {
  return { items: all.slice(skip, skip + limit), total: all.length, missing };
}

/** The greatest first, what is unknown last, and equals by name. */
export function ranked<Item extends { name: string }>(items: Item[], rankOf: (item: Item) => number | null): Item[] {
  return items.sort((a, b) => (rankOf(b) ?? -1) - (rankOf(a) ?? -1) || compareText(a.name, b.name));
}

/** The reports have -1 where the API has null. */
export function known(value: number | undefined): number | null {
  return value === undefined || value < 0 ? null : value;
}
