import { setImmediate as turn } from "node:timers/promises";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { KIB, MIB } from "../../src/base/bytes.ts";
import { Background } from "../../src/host/background.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

function load(background: Background, count: number, tookMs: number): void {
  for (let i = 0; i < count; i++) {
    const beganAtMs = performance.now();
    background.syncBegan();
    vi.advanceTimersByTime(tookMs);
    background.syncEnded(beganAtMs);
  }
}

test("slices are small only under a load of quick syncs", () => {
  const background = new Background();
  const after = (count: number, tookMs: number) => {
    load(background, count, tookMs);
    return background.sliceBytes;
  };
  expect([after(5, 0), after(50, 0), after(50, 1), after(50, 20)]).toEqual([4 * MIB, 256 * KIB, MIB, 4 * MIB]);
  expect(background.isIdle).toBe(false);
  vi.advanceTimersByTime(1001);
  expect(background.isIdle).toBe(true);
});

test("a device takes one slice at a time, and each waits for one sync at most", async () => {
  const background = new Background();
  const begun: string[] = [];
  const slice = (deviceId: number, name: string) =>
    background.slice(deviceId, async () => {
      begun.push(name);
      throw new Error(name);
    });
  background.syncBegan();
  const results = Promise.allSettled([slice(1, "first"), slice(1, "second"), slice(2, "other")]);
  for (const expected of [[], ["first", "other"], ["first", "other", "second"]]) {
    await turn();
    expect(begun.toSorted()).toEqual(expected);
    load(background, 1, 1);
  }
  expect((await results).map(({ status }) => status)).toEqual(["rejected", "rejected", "rejected"]);
});
