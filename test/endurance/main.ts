// `npm run endure -- [--minutes N] [--round-seconds N] [--seed N]`. It needs Linux and etcd.
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { LOOPBACK } from "../interop/faults/network.ts";
import { Site } from "../interop/faults/site.ts";
import { CACHE_DIR } from "../support/kafka.ts";
import { runRounds, settingsFor } from "./rounds.ts";
import { Stage } from "./stage.ts";

/** Has the brokers' logs, and after a failure their data, until the next run. */
const REPORT_DIR = join(CACHE_DIR, "endure/report");

const { values } = parseArgs({
  options: {
    minutes: { type: "string", default: "30" },
    "round-seconds": { type: "string", default: "60" },
    seed: { type: "string", default: String(1 + (Date.now() % 1e6)) },
  },
});

function wholeNumber(name: keyof typeof values, least: number): number {
  const number = Number(values[name]);
  if (Number.isSafeInteger(number) && number >= least) return number;
  console.error(`--${name} must be a whole number of at least ${least}.`);
  process.exit(2);
}

// In shorter rounds, retention would overtake a reader that waits out a failover.
const roundMs = 1000 * wholeNumber("round-seconds", 15);
const rounds = Math.ceil((60_000 * wholeNumber("minutes", 1)) / roundMs);
const seed = wholeNumber("seed", 1);
console.log(`${rounds} rounds of ${roundMs / 1000} s, from seed ${seed}. Each figure is a round's median on broker 1.`);

rmSync(REPORT_DIR, { recursive: true, force: true });
mkdirSync(REPORT_DIR, { recursive: true });
const site = new Site(LOOPBACK, settingsFor(roundMs));
try {
  await site.start();
  const stage = new Stage(site.bootstrap, roundMs, seed);
  process.once("SIGINT", () => stage.fail("Interrupted."));
  await Promise.race([runRounds(site, stage, rounds), stage.failed]);
} catch (error) {
  console.error(error);
  process.exitCode = 1;
  await Promise.all(site.brokers.map((broker) => broker.end("kill")));
  for (const { dataDir, place } of site.brokers) cpSync(dataDir, join(REPORT_DIR, place), { recursive: true });
  console.error(`The brokers' logs and data are in ${REPORT_DIR}.`);
} finally {
  for (const { place, log } of site.brokers) writeFileSync(join(REPORT_DIR, `${place}.log`), log);
  await site.close();
}
// After a failure, the clients would go on trying.
process.exit();
