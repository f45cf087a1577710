import type { Clock } from "../../../src/base/clock.ts";
import type { Lifetime } from "./lifetime.ts";
import type { Random } from "./random.ts";

/** A process's view of virtual time. Timers fire a little late, and deferred tasks let some I/O go first. */
export function simulatedClock(lifetime: Lifetime, random: Random, wallClockMs: () => number): Clock {
  const { scheduler } = lifetime;
  const startMs = scheduler.nowMs;
  const longestTurnMs = random.pick([0.1, 1, 10]);
  let turnEndMs = 0;
  return {
    nowMs: wallClockMs,
    elapsedMs: () => scheduler.nowMs - startMs,
    after(delayMs, task) {
      const event = lifetime.after(Math.max(delayMs, 1) + random.fraction(), task);
      event.isTimer = true;
      return event;
    },
    defer(task) {
      if (turnEndMs <= scheduler.nowMs)
        turnEndMs = scheduler.nowMs + random.magnitude(longestTurnMs / 100, longestTurnMs);
      lifetime.at(turnEndMs, task);
    },
  };
}
