import type { Clock } from "../base/clock.ts";
import { abortError } from "./errors.ts";
import type { ClientHost } from "./settings.ts";

const FIRST_BACKOFF_MS = 20;
const MAX_BACKOFF_MS = 500;

/** The pause after that many failures in a row: doubling to a cap, and spread so that clients do not move in step. */
export function backoffMs(host: Pick<ClientHost, "randomBytes">, failures: number): number {
  const spread = 0.8 + (0.4 * host.randomBytes(1)[0]!) / 255;
  return Math.round(Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (failures - 1)) * spread);
}

/** One listener on each signal, however many wait on it: Node's own list is linear, and warns from ten. */
const watchers = new WeakMap<AbortSignal, Set<() => void>>();

/** Calls `task` when the signal aborts, which it has not yet. Returns the way to stop watching. */
export function onAbort(signal: AbortSignal, task: () => void): () => void {
  let tasks = watchers.get(signal);
  if (tasks === undefined) {
    const created = (tasks = new Set());
    watchers.set(signal, created);
    signal.addEventListener("abort", () => created.forEach((each) => each()), { once: true });
  }
  tasks.add(task);
  return () => void tasks.delete(task);
}

/** Stops waiting when the signal aborts. The work itself goes on. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal === undefined) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(abortError(signal));
    const unwatch = signal.aborted ? abort() : onAbort(signal, abort);
    void work.then(resolve, reject).then(() => unwatch?.());
  });
}

/** Rejects as soon as any of the signals aborts. */
export async function sleep(clock: Clock, delayMs: number, ...signals: (AbortSignal | undefined)[]): Promise<void> {
  let wake!: () => void;
  const woken = new Promise<void>((resolve) => (wake = resolve));
  const timer = clock.after(delayMs, wake);
  try {
    await signals.reduce<Promise<void>>(abortable, woken);
  } finally {
    timer.cancel();
    wake();
  }
}
