import { expect, test } from "vitest";
import { BUGS } from "./bugs.ts";
import { runSeed } from "./story.ts";

/** Each bug fails one in five or ten. Any change to the broker reshuffles which, so none is named. */
const MOST_SEEDS = 60;
const LOSS = /^(lost|two-values|replicas-differ) in|loses its committed records/;

test.each([
  ["KIP-101", LOSS],
  // A follower refuses a batch whose epoch is below its last one, so a fork that goes unseen mostly stops it for good.
  ["KIP-279", /^(two-values|replicas-differ) in|^The cluster is stuck: .* in sync/],
  ["KIP-966", LOSS],
  ["KIP-966-minimum", LOSS],
  ["KIP-207", /^latest-went-back in/],
])("the bug of %s fails a seed that passes without it", { timeout: 180_000 }, async (name, symptom) => {
  const bug = BUGS[name]!;
  const undos = bug.putBack();
  let seed = 1;
  try {
    while (seed <= MOST_SEEDS && !symptom.test((await runSeed(seed, bug.focus)).failure?.message ?? "")) seed++;
  } finally {
    for (const undo of undos) undo();
  }
  expect(seed).toBeLessThanOrEqual(MOST_SEEDS);
  expect((await runSeed(seed, bug.focus)).failure).toBeUndefined();
});
