import { useEffect, useState } from "preact/hooks";
import { type ApiError, asApiError } from "./api.ts";
import { Store, useStore } from "./store.ts";

export interface Polled<T> {
  /** The last answer. It outlasts a passing failure, but not a refusal. */
  readonly data?: T;
  readonly error?: ApiError;
}

export const POLL_MS = 3000;
const RETRY_MS = 2000;

const changes = new Store(0);

/** Has everything on the screen asked for again at once. */
export function refresh(): void {
  changes.set(changes.value + 1);
}

/** Resolves after the delay, but not while the tab is hidden, and never once `signal` has aborted. */
function rest(delayMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const look = (): void => {
      if (signal.aborted) return;
      if (document.hidden) document.addEventListener("visibilitychange", look, { once: true, signal });
      else resolve();
    };
    setTimeout(look, delayMs);
  });
}

/**
 * Loads now, and again `intervalMs` after each answer; with null, only until an answer comes. It starts anew when
 * one of `inputs` changes, and shows the earlier answer meanwhile. `load` gets the last answer for the same inputs.
 */
export function usePoll<T>(
  load: (signal: AbortSignal, last: T | undefined) => Promise<T>,
  inputs: readonly unknown[],
  intervalMs: number | null | ((data: T) => number | null) = POLL_MS,
): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({});
  const changeCount = useStore(changes);
  useEffect(() => {
    const ending = new AbortController();
    const { signal } = ending;
    const run = async (): Promise<void> => {
      let last: T | undefined;
      for (let delayMs: number | null = 0; delayMs !== null;) {
        await rest(delayMs, signal);
        try {
          const data = (last = await load(signal, last));
          if (!signal.aborted) setPolled({ data });
          delayMs = typeof intervalMs === "function" ? intervalMs(data) : intervalMs;
        } catch (thrown) {
          const error = asApiError(thrown);
          if (!error.isPassing) last = undefined;
          if (!signal.aborted) setPolled(({ data }) => (error.isPassing ? { data, error } : { error }));
          delayMs = error.isPassing ? RETRY_MS : intervalMs === null ? null : POLL_MS;
        }
      }
    };
    void run();
    return () => ending.abort();
  }, [...inputs, changeCount]);
  return polled;
}
