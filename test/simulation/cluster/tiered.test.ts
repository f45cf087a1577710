import { expect, test } from "vitest";
import { WritableRemoteLog } from "../../../src/metadata/tiers/remote-log.ts";
import { seeds } from "../workload/crashes.ts";
import { patch } from "./patch.ts";
import { runSeed } from "./story.ts";
import { tiered } from "./tiered-plan.ts";
import { entriesIn } from "./truth.ts";

const SEEDS_PER_TEST = 10;

const all = seeds(50);
const runs = all.flatMap((first, index) => (index % SEEDS_PER_TEST === 0 ? { first, index } : []));

test.each(runs)("a tiered cluster keeps its promises under the faults of the seeds from $first", async ({ index }) => {
  for (const seed of all.slice(index, index + SEEDS_PER_TEST)) {
    const { failure, stage } = await runSeed(seed, tiered);
    if (failure) throw new Error(`"npm run simulate -- ${seed} --tiered": ${failure.message}`, { cause: failure });
    expect(entriesIn(stage.world.etcd).flatMap(({ records }) => records.map(({ type }) => type))).toContain(
      "tier-segments",
    );
  }
});

test("a tiered seed replays exactly", async () => {
  expect((await runSeed(3, tiered)).trace()).toEqual((await runSeed(3, tiered)).trace());
});

test("a sweep that takes a recorded segment for an orphan fails a seed", async () => {
  const undo = patch(WritableRemoteLog.prototype, "has", () => () => false);
  const { failure } = await runSeed(1, tiered).finally(undo);
  expect(failure?.message).toMatch(/There is no object|has lost/);
});
