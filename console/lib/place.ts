// All that decides what is on the screen is in the URL's fragment, so that any view can be linked to.
import { type Query, queryText } from "./api.ts";
import { Store, useStore } from "./store.ts";

export interface Place {
  readonly path: readonly string[];
  readonly query: Readonly<Record<string, string | undefined>>;
}

export function href(path: readonly string[], query: Query = {}): string {
  return `#/${path.map(encodeURIComponent).join("/")}${queryText(query)}`;
}

function currentPlace(): Place {
  const [path = "", ...rest] = location.hash.replace(/^#\/?/, "").split("?");
  const query = Object.fromEntries(new URLSearchParams(rest.join("?")));
  try {
    return { path: path === "" ? [] : path.split("/").map(decodeURIComponent), query };
  } catch {
    // A link that was cut within an escape leads to no page.
    return { path: [path], query };
  }
}

const place = new Store(currentPlace());
addEventListener("hashchange", () => place.set(currentPlace()));

export function usePlace(): Place {
  return useStore(place);
}

export function go(path: readonly string[], query?: Query): void {
  location.hash = href(path, query);
}

/** The present place with some of its query changed. */
export function hrefWith(changes: Query): string {
  return href(place.value.path, { ...place.value.query, ...changes });
}

/** Adds nothing to the history: going back leaves the page, and does not undo each key that was typed. */
export function amend(changes: Query): void {
  history.replaceState(null, "", hrefWith(changes));
  place.set(currentPlace());
}

/** For a change to what a list holds, which then starts from its first page. */
export function amendList(changes: Query): void {
  amend({ ...changes, skip: undefined, cursor: undefined });
}

export function wholeNumberIn(text: string | undefined): number | undefined {
  return text !== undefined && /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}
