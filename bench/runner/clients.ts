// Runs one client in a process of its own. The other clients, and a Node new enough for all of them, are installed
// under .cache at first need, with no install script run.
import { copyFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MIB } from "../../src/base/bytes.ts";
import { Child, REPO_ROOT, run } from "../../test/support/child.ts";
import type { Job, Outcome } from "../clients/program.ts";
import { RESULTS_DIR } from "./options.ts";
import type { Setup } from "./setups.ts";
import type { Comparison, Figures, Metric } from "./suite.ts";
import type { Topic } from "./topic.ts";
import type { Trial } from "./trial.ts";

const PROGRAMS_DIR = join(REPO_ROOT, "bench", "clients");
const PEERS_DIR = join(RESULTS_DIR, "peers");
const NODE = join(PEERS_DIR, "node_modules", `node-linux-${process.arch}`, "bin", "node");
const CONFLUENT = "@confluentinc/kafka-javascript";

/** Confluent's client is native code, which only its install script fetches or compiles. */
export const hasConfluent: boolean = existsSync(
  join(PEERS_DIR, "node_modules", CONFLUENT, "build", "Release", "confluent-kafka-javascript.node"),
);

export interface ClientSetup extends Setup {
  readonly worker: string;
}

/** Every client meets the same Tailrace broker, at its default durability. */
export function clientSetup(name: string, worker: string): ClientSetup {
  return { name, worker, broker: "tailrace" };
}

export const CLIENT_METRICS: Readonly<Record<string, Metric>> = {
  perSecond: { title: "k records/s", per: 1000, showsRange: true },
  perCpuSecond: { title: "k records/client CPU-s", per: 1000 },
  clientCores: { title: "Client cores" },
  brokerCores: { title: "Broker cores" },
  clientResidentBytes: { title: "Client resident MiB", per: MIB },
};

/** Twice each peer, by time and by CPU. */
export function againstPeers(of: Setup, peers: readonly Setup[]): Comparison[] {
  return peers.flatMap((to) => ["perSecond", "perCpuSecond"].map((metric) => ({ metric, of, to, atLeast: 2 })));
}

let installed: Promise<void> | undefined;

async function installPeers(): Promise<void> {
  const manifest = join(PROGRAMS_DIR, "package.json");
  const copy = join(PEERS_DIR, "package.json");
  if (!existsSync(NODE) || readFileSync(copy, "utf8") !== readFileSync(manifest, "utf8")) {
    mkdirSync(PEERS_DIR, { recursive: true });
    copyFileSync(manifest, copy);
    const flags = ["--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund"];
    await run("npm", ["install", ...flags], { cwd: PEERS_DIR, timeoutMs: 600_000 });
  }
  console.error(`Clients run on Node ${(await run(NODE, ["--version"])).stdout.trim()}.`);
  if (hasConfluent) return;
  const build = `cd ${PEERS_DIR} && PATH=${join(NODE, "..")}:$PATH npm rebuild ${CONFLUENT}`;
  console.error(`${CONFLUENT} is left out. To take it in, build it first:\n  ${build}`);
}

/**
 * Runs the set-up's worker from `bench/clients/<program>`. `extras` are added to its job.
 * `seconds` is for a run that ends at a count: about how long that takes.
 */
export async function runClient(
  trial: Trial,
  topic: Topic,
  program: string,
  { extras = {}, writesBytes = 0, seconds }: { extras?: object; writesBytes?: number; seconds?: number } = {},
): Promise<{ outcome: Outcome; figures: Figures }> {
  await (installed ??= installPeers());
  const job: Job = {
    bootstrap: topic.server.bootstrap,
    topic: topic.name,
    seconds: trial.seconds,
    peersDir: PEERS_DIR,
    worker: (trial.setup as ClientSetup).worker,
    ...extras,
  };
  const flags = process.env.BENCH_CLIENT_FLAGS?.split(" ") ?? [];
  const child = new Child(NODE, [...flags, join(PROGRAMS_DIR, program), JSON.stringify(job)]);
  await child.printed(/^ready$/m);
  await trial.settle(writesBytes);
  const go = (): Promise<RegExpExecArray> => {
    child.process.stdin.write("go\n");
    return child.printed(/^outcome (.*)\n/m);
  };
  const [[, text], usage] = await trial.measure(topic, go, seconds);
  const exit = await child.exited;
  if (exit.code !== 0) throw child.failure(exit);
  const outcome: Outcome = JSON.parse(text!);
  const figures = {
    records: outcome.records,
    perSecond: outcome.records / outcome.elapsedSeconds,
    perCpuSecond: outcome.records / outcome.cpuSeconds,
    clientCores: outcome.cpuSeconds / outcome.elapsedSeconds,
    brokerCores: usage.brokerCores,
    clientResidentBytes: Math.max(...outcome.residentBytes),
  };
  return { outcome, figures };
}
