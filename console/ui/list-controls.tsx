// The controls of a list. Each keeps its state in the URL.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ListQuery } from "../../src/http/api/types.ts";
import { grouped } from "../lib/format.ts";
import { amend, amendList, usePlace, wholeNumberIn } from "../lib/place.ts";
import { Icon, IconButton } from "./icon.tsx";

export const PAGE_ROWS = 50;
const TYPING_PAUSE_MS = 200;

export function useSkip(): number {
  return wholeNumberIn(usePlace().query.skip) ?? 0;
}

/** The first of `orders` is the default. */
export function useListQuery<Order extends string>(orders: readonly [Order, ...Order[]]): ListQuery<Order> {
  const { search, order } = usePlace().query;
  return { search, order: orders.find((it) => it === order) ?? orders[0], skip: useSkip(), limit: PAGE_ROWS };
}

export function Search({ label, name = "search" }: { label: string; name?: string }): VNode {
  const settled = usePlace().query[name] ?? "";
  const [typed, setTyped] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (typed === undefined) return undefined;
    const timer = setTimeout(() => {
      amendList({ [name]: typed || undefined });
      setTyped((latest) => (latest === typed ? undefined : latest));
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== "/" || (event.target as Element).closest("input, textarea, select, dialog")) return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <div class="search">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        value={typed ?? settled}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <kbd aria-hidden="true">/</kbd>
    </div>
  );
}

export function Toggle({ name, label }: { name: string; label: string }): VNode {
  const isOn = usePlace().query[name] === "true";
  return (
    <label class="toggle">
      <input type="checkbox" checked={isOn} onChange={() => amendList({ [name]: !isOn })} />
      {label}
    </label>
  );
}

export function Pager({ total, limit = PAGE_ROWS }: { total: number; limit?: number }): VNode | null {
  const skip = useSkip();
  const moveTo = (next: number): void => amend({ skip: next > 0 ? next : undefined });
  // A list can shrink under a link, or under the reader.
  useEffect(() => {
    if (skip > 0 && skip >= total) moveTo(Math.floor((total - 1) / limit) * limit);
  }, [skip, total]);
  if (skip === 0 && total <= limit) return null;
  return (
    <nav class="pager" aria-label="Pages">
      <span>
        {grouped(skip + 1)}–{grouped(Math.min(total, skip + limit))} of {grouped(total)}
      </span>
      <IconButton icon="left" label="Previous page" disabled={skip === 0} onClick={() => moveTo(skip - limit)} />
      <IconButton
        icon="right"
        label="Next page"
        disabled={skip + limit >= total}
        onClick={() => moveTo(skip + limit)}
      />
    </nav>
  );
}
