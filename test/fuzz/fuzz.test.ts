import { join } from "node:path";
import { expect, test } from "vitest";
import { REPO_ROOT, run } from "../support/child.ts";
import { TARGETS } from "./rounds.ts";

const fuzz = (args: string) =>
  run(process.execPath, [join(REPO_ROOT, "test/fuzz/launch.js"), ...args.split(" ")], {
    allowFailure: true,
    timeoutMs: 300_000,
  });

test("a round of each target finds nothing", { timeout: 300_000 }, async () => {
  const targets = Object.keys(TARGETS);
  const { code, stdout, stderr } = await fuzz(`--seed 1 --rounds ${targets.length} --seconds 280`);
  expect(code, stdout + stderr).toBe(0);
  for (const target of targets) expect(stdout).toMatch(new RegExp(`^${target}: [1-9]\\d* inputs`, "m"));
});

test.each([
  ["--memory-mib 48", /It took \d+ MiB|It crashed/],
  ["--hang-seconds 0.001", /It hung/],
])("it fails past %s", async (limit, finding) => {
  const { code, stdout } = await fuzz(`--target batches --seed 7 --rounds 1 ${limit}`);
  expect([code, stdout]).toEqual([1, expect.stringMatching(finding)]);
});
