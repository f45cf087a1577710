import { expect, test } from "vitest";
import { mapPaced } from "../../src/base/clock.ts";
import { realClock } from "../../src/host/clock.ts";

/** Each reading is a millisecond later, so a slice holds one step. */
function slowClock() {
  let elapsedMs = 0;
  return { ...realClock, elapsedMs: () => elapsedMs++ };
}

test("a long map lets other work in, and keeps its order", async () => {
  const events: unknown[] = [];
  realClock.defer(() => events.push("other"));
  const results = await mapPaced(slowClock(), [1, 2, 3], async (item) => (events.push(item), [item]));
  expect(results).toEqual([[1], [2], [3]]);
  expect(events).toEqual([1, "other", 2, 3]);
});

test("a failure during a pause reaches the caller", async () => {
  await expect(mapPaced(slowClock(), [1, 2], () => Promise.reject(new Error("no")))).rejects.toThrow("no");
});
