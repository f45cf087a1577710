// The crash tests are worth something only if they notice a sync that is not there.
import { expect, test } from "vitest";
import { crashAtRandom } from "./workload/crashes.ts";

const MOST_SEEDS = 300;

test.each([
  ["the journal's files", "sync", /\.journal$/],
  ["the journal's directory", "syncDirectory", /\/journal$/],
  ["segments", "sync", /\d\.log$/],
  ["partitions' directories", "syncDirectory", /-\d+$/],
  ["partitions' owner files", "sync", /partition\.metadata$/],
  ["the checkpoint file", "sync", /\/checkpoint\.tmp$/],
  ["the identity file", "sync", /tailrace\.json\.tmp$/],
  ["the data directory", "syncDirectory", /\/data$/],
  ["the data directory's parent", "syncDirectory", /\/srv$/],
  ["the metadata log", "sync", /metadata\.log/],
  ["the metadata directory", "syncDirectory", /metadata$/],
])("the crash tests fail without the syncs of %s", async (_, kind, paths) => {
  const search = async () => {
    for (let seed = 1; seed <= MOST_SEEDS; seed++) {
      await crashAtRandom(seed, (call) => call.kind === kind && paths.test(call.path));
    }
  };
  await expect(search()).rejects.toThrow(/^Seed \d+: .*(lost|damaged|Cannot use|missing)/);
});
