import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describeMachine } from "./runner/describe-machine.ts";
import { parseOptions, RESULTS_DIR } from "./runner/options.ts";
import { reportSuite } from "./runner/report.ts";
import { type Run, runSuite } from "./runner/run-suite.ts";
import { Servers } from "./runner/servers.ts";
import { acls } from "./suites/acls.ts";
import { clientConsume } from "./suites/client-consume.ts";
import { clientProduce } from "./suites/client-produce.ts";
import { clientShapes } from "./suites/client-shapes.ts";
import { commandLine } from "./suites/command-line.ts";
import { commandLineAdmin } from "./suites/command-line-admin.ts";
import { consoleApi } from "./suites/console.ts";
import { consume } from "./suites/consume.ts";
import { embedding } from "./suites/embedding.ts";
import { failover } from "./suites/failover.ts";
import { firstGroup } from "./suites/first-group.ts";
import { groups } from "./suites/groups.ts";
import { holds } from "./suites/holds.ts";
import { latency } from "./suites/latency.ts";
import { observed } from "./suites/observed.ts";
import { produce } from "./suites/produce.ts";
import { replicated, saturation } from "./suites/replicated.ts";
import { scale } from "./suites/scale.ts";
import { shapes } from "./suites/shapes.ts";
import { start } from "./suites/start.ts";
import { tiering } from "./suites/tiering.ts";
import { tls } from "./suites/tls.ts";
import { tools } from "./suites/tools.ts";
import { upkeep } from "./suites/upkeep.ts";
import { transactions } from "./suites/transactions.ts";

// With this set, Node parses a store of certificates before it runs any code. No benchmark needs it.
delete process.env.NODE_EXTRA_CA_CERTS;

const { options, suites } = parseOptions([
  start,
  produce,
  observed,
  consume,
  shapes,
  tls,
  latency,
  transactions,
  scale,
  groups,
  firstGroup,
  upkeep,
  tiering,
  tools,
  clientProduce,
  replicated,
  failover,
  saturation,
  clientConsume,
  acls,
  holds,
  commandLine,
  commandLineAdmin,
  consoleApi,
  embedding,
  clientShapes,
]);

mkdirSync(options.dataDir, { recursive: true });
const directory = mkdtempSync(join(options.dataDir, "data-"));
process.once("exit", () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
// Ending through `exit` also ends the brokers.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

const machine = await describeMachine(directory, options);
const resultsFile = join(RESULTS_DIR, `results-${new Date().toISOString().replaceAll(":", "")}.json`);
const servers = new Servers(directory, options);
const runs: Run[] = [];

for (const [name, value] of Object.entries(machine)) console.log(`- ${name}: ${value}`);
for (const suite of suites) {
  const suiteRuns = await runSuite(suite, servers, options);
  runs.push(...suiteRuns);
  writeFileSync(resultsFile, JSON.stringify({ machine, options, runs }, null, 2));
  console.log(`\n${reportSuite(suite, suiteRuns)}`);
}
await servers.stop();
console.error(`\nTook ${Math.round(process.uptime())} s. Every run is in ${resultsFile}`);
