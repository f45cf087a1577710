// `npm run simulate -- FIRST [LAST]`: one seed prints its trace, and a range lists the seeds that fail.
import { runSeed } from "./story.ts";

const [first = 1, last] = process.argv.slice(2).map(Number);
if (!Number.isInteger(first) || !Number.isInteger(last ?? 0))
  throw new Error("Give a seed, or the first and last of a range.");

let failedCount = 0;
for (let seed = first; seed <= (last ?? first); seed++) {
  const outcome = await runSeed(seed);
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
