import { performance } from "node:perf_hooks";
import { clearTimeout, setImmediate, setTimeout } from "node:timers";
import { INT32_MAX } from "../base/bytes.ts";
import type { Clock } from "../base/clock.ts";

/** The timers come from their module, so an embedded broker runs on while a test fakes the global ones. */
export const realClock: Clock = {
  nowMs: Date.now,
  elapsedMs: () => performance.now(),
  after(delayMs, task) {
    // Node runs a timer at once if its delay does not fit in 32 bits.
    const timeout = setTimeout(task, Math.min(delayMs, INT32_MAX));
    return { cancel: () => clearTimeout(timeout) };
  },
  defer(task) {
    setImmediate(task);
  },
};
