// `startBroker` and `startCluster`, in a new process. Kafka cannot run inside Node; the `start` suite has its start.
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { REPO_ROOT, run } from "../../test/support/child.ts";
import { events } from "../generator/events.ts";
import type { Setup } from "../runner/setups.ts";
import { median } from "../runner/statistics.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import type { Trial } from "../runner/trial.ts";
import { withClient } from "../runner/with-client.ts";

interface Embedded extends Setup {
  readonly starter: "startBroker" | "startCluster";
}

type Starter = (options: { dataDir: string }) => Promise<{ bootstrap: string; stop: () => Promise<void> }>;
type Round = Record<"startMs" | "roundTripMs" | "stopMs", number>;

const SETUPS: readonly Embedded[] = [
  { name: "One broker", broker: "tailrace", starter: "startBroker" },
  { name: "Three brokers", broker: "tailrace", starter: "startCluster" },
];
const RECORDS_PER_PARTITION = 100;
const ROUNDS = 4;

export const embedding: Suite = {
  name: "embedding",
  title: "Embedding",
  cold: true,
  metrics: {
    firstStartMs: { title: "Import and first start ms", showsRange: true },
    startMs: { title: "Later start ms" },
    roundTripMs: { title: "First record ms" },
    stopMs: { title: "Stop ms" },
  },
  loads: [
    load("empty", "A temporary folder", 0),
    load("200", "200 partitions, 20,000 records", 200),
    load("2000", "2,000 partitions, 200,000 records", 2000),
  ],
};

function load(name: string, title: string, partitions: number): Load {
  return { name, title, setups: SETUPS, comparisons: [], run: (trial) => startAndStop(trial, partitions) };
}

async function startAndStop(trial: Trial, partitions: number): Promise<Figures> {
  const { starter } = trial.setup as Embedded;
  const dataDir = partitions === 0 ? undefined : await filledFolder(trial, partitions);
  await trial.settle();
  const job = { starter, dataDir, storedRecords: partitions * RECORDS_PER_PARTITION, rounds: ROUNDS };
  const { stdout } = await run(process.execPath, [join(REPO_ROOT, "bench/embed.js"), JSON.stringify(job)]);
  if (dataDir !== undefined) rmSync(dataDir, { recursive: true });
  const [first, ...later] = JSON.parse(stdout) as Round[];
  const usual = (step: keyof Round): number => median(later.map((round) => round[step]));
  return {
    firstStartMs: first!.startMs,
    startMs: usual("startMs"),
    roundTripMs: usual("roundTripMs"),
    stopMs: usual("stopMs"),
  };
}

async function filledFolder(trial: Trial, partitions: number): Promise<string> {
  const dataDir = mkdtempSync(join(trial.servers.directory, "embedded-"));
  const tailrace: Record<Embedded["starter"], Starter> = createRequire(import.meta.url)("tailrace");
  const running = await tailrace[(trial.setup as Embedded).starter]({ dataDir });
  const records = events(partitions * RECORDS_PER_PARTITION).map((event) => ({ topic: "stored", ...event }));
  await withClient(running, async (client) => {
    await client.admin.createTopics([{ name: "stored", partitions }]);
    await client.producer().send(records);
  }).finally(running.stop);
  return dataDir;
}
