// `npm run simulate -- FIRST [LAST] [--bug NAME | --tiered | --bad-disks]`: one seed prints its trace, and a range lists the seeds that fail.
import { parseArgs } from "node:util";
import { badDisks } from "./bad-disks-plan.ts";
import { BUGS } from "./bugs.ts";
import { runSeed } from "./story.ts";
import { tiered } from "./tiered-plan.ts";

const { values, positionals } = parseArgs({
  options: { bug: { type: "string" }, tiered: { type: "boolean" }, "bad-disks": { type: "boolean" } },
  allowPositionals: true,
});
const [first = 1, last] = positionals.map(Number);
const bug = values.bug === undefined ? undefined : BUGS[values.bug];
if (values.bug !== undefined && !bug) throw new Error(`--bug must be one of ${Object.keys(BUGS).join(", ")}.`);
bug?.putBack();
if (!Number.isInteger(first) || !Number.isInteger(last ?? 0))
  throw new Error("Give a seed, or the first and last of a range.");

let failedCount = 0;
for (let seed = first; seed <= (last ?? first); seed++) {
  const outcome = await runSeed(seed, values.tiered ? tiered : values["bad-disks"] ? badDisks : bug?.focus);
  const { failure } = outcome;
  if (last === undefined) console.log(outcome.trace().join("\n"));
  if (!failure) continue;
  failedCount++;
  console.log(`Seed ${seed}:`, last === undefined ? failure : failure.message.split("\n")[0]);
}
const count = (last ?? first) - first + 1;
const { user, system } = process.cpuUsage();
console.log(
  `${count - failedCount} of ${count} passed, at ${Math.round((user + system) / 1000 / count)} ms of CPU a seed.`,
);
process.exitCode = failedCount > 0 ? 1 : 0;
