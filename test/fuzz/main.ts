// `npm run fuzz -- [--seconds N] [--rounds N] [--seed FIRST] [--target NAME]... [--memory-mib N]`
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { MIB } from "../../src/base/bytes.ts";
import { runRounds, TARGETS } from "./rounds.ts";
import { supervise } from "./supervisor.ts";

const { values } = parseArgs({
  options: {
    seconds: { type: "string", default: "60" },
    rounds: { type: "string", default: "Infinity" },
    seed: { type: "string", default: String(Date.now() % 1e9) },
    target: { type: "string", multiple: true, default: Object.keys(TARGETS) },
    "memory-mib": { type: "string", default: "1024" },
    "hang-seconds": { type: "string", default: "120" },
    child: { type: "string" },
  },
});

function numberOf(name: string): number {
  if (Number(values[name]) > 0) return Number(values[name]);
  throw new Error(`--${name} must be a number above 0.`);
}

if (values.child !== undefined) {
  await runRounds(JSON.parse(values.child));
  process.exit(0);
}

if (!values.target.every((name) => Object.hasOwn(TARGETS, name))) {
  throw new Error(`--target must be one of ${Object.keys(TARGETS).join(", ")}.`);
}
const firstSeed = numberOf("seed");
const plan = {
  targets: values.target,
  firstSeed,
  lastSeed: Math.min(firstSeed + numberOf("rounds") - 1, Number.MAX_SAFE_INTEGER),
  untilMs: Date.now() + numberOf("seconds") * 1000,
  memoryBytes: numberOf("memory-mib") * MIB,
  hangMs: numberOf("hang-seconds") * 1000,
};
console.log(`Fuzzing from seed ${firstSeed}.`);
const { failures, inputs, peakBytes } = await supervise(fileURLToPath(import.meta.url), plan, console.log);
for (const [target, count] of Object.entries(inputs)) console.log(`${target}: ${count} inputs`);
console.log(`${failures} failures. The peak of memory was ${Math.round(peakBytes / MIB)} MiB.`);
process.exitCode = failures > 0 ? 1 : 0;
