import { expect, test } from "vitest";
import { Health } from "../../../src/log/directory/health.ts";
import { seeds } from "../workload/crashes.ts";
import { badDisks } from "./bad-disks-plan.ts";
import { patch } from "./patch.ts";
import { runSeed } from "./story.ts";

const SEEDS_PER_TEST = 10;

const all = seeds(50);
const runs = all.flatMap((first, index) => (index % SEEDS_PER_TEST === 0 ? { first, index } : []));

test.each(runs)("a cluster keeps its promises on the bad disks of the seeds from $first", async ({ index }) => {
  for (const seed of all.slice(index, index + SEEDS_PER_TEST)) {
    const { failure } = await runSeed(seed, badDisks);
    if (failure) throw new Error(`"npm run simulate -- ${seed} --bad-disks": ${failure.message}`, { cause: failure });
  }
});

test("a broker that takes a failed sync for a good one fails a seed", { timeout: 180_000 }, async () => {
  const undo = patch(Health.prototype, "synced", () => (sync) => sync.catch(() => {}));
  let failure: Error | undefined;
  try {
    for (let seed = 1; seed <= 100 && !failure; seed++) ({ failure } = await runSeed(seed, badDisks));
  } finally {
    undo();
  }
  expect(failure?.message).toMatch(/^lost in|has lost records|loses its committed|damage/);
});
