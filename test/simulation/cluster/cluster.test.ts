import { expect, test } from "vitest";
import { seeds } from "../workload/crashes.ts";
import { runSeed } from "./story.ts";

const SEEDS_PER_TEST = 10;
const TRACE_LINES_SHOWN = 80;

const all = seeds(200);
const runs = all.flatMap((first, index) =>
  index % SEEDS_PER_TEST === 0 ? { first, last: Math.min(first + SEEDS_PER_TEST - 1, all.at(-1)!) } : [],
);

test.each(runs)("a cluster keeps its promises under the faults of seeds $first to $last", async ({ first, last }) => {
  for (let seed = first; seed <= last; seed++) {
    const { failure, trace } = await runSeed(seed);
    if (!failure) continue;
    const lines = trace().slice(-TRACE_LINES_SHOWN).join("\n");
    throw new Error(
      `Seed ${seed}: ${failure.message}\n"npm run simulate -- ${seed}" prints all of this trace:\n${lines}`,
      { cause: failure },
    );
  }
});

test("a seed replays exactly, whatever ran before it", async () => {
  const traces = new Map<number, string[]>();
  for (const seed of [1, 2, 3, 4, 5]) traces.set(seed, (await runSeed(seed)).trace());
  for (const [seed, trace] of [...traces].reverse()) expect((await runSeed(seed)).trace()).toEqual(trace);
  expect(traces.get(1)).not.toEqual(traces.get(2));
});
