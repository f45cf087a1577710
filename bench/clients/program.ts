// The child's side of a client's run. Node runs these files as they are, with their types stripped.
import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";

export interface Job {
  readonly bootstrap: string;
  readonly topic: string;
  readonly seconds: number;
  readonly peersDir: string;
  /** Which of the program's workers to run. */
  readonly worker: string;
}

export interface Worker {
  /** Works for about that long, or until there is no more to do. Returns how many records are done with. */
  run(seconds: number): Promise<number>;
  close(): Promise<unknown>;
}

export interface Outcome {
  readonly warmupRecords: number;
  readonly records: number;
  readonly elapsedSeconds: number;
  /** Of all the process's threads. */
  readonly cpuSeconds: number;
  /** Sampled through the run. */
  readonly residentBytes: readonly number[];
}

const WARMUP_SECONDS = 1;
const SAMPLE_MS = 100;

/** Another client, from where the benchmark installed it. It is untyped, since a plain install lacks it. */
export function peer(job: Job, name: string) {
  return createRequire(join(job.peersDir, "package.json"))(name);
}

/** Our own client, as it is built. */
export function tailrace(): typeof import("../../src/client.ts") {
  return createRequire(new URL("../../package.json", import.meta.url))("tailrace/client");
}

/** Starts the worker, warms it, and measures one run when the parent says so. */
export async function serve<J extends Job>(workers: Record<string, (job: J) => Promise<Worker>>): Promise<void> {
  const job: J = JSON.parse(process.argv[2]!);
  const worker = await workers[job.worker]!(job);
  const warmupRecords = await worker.run(Math.min(WARMUP_SECONDS, job.seconds));
  console.log("ready");
  await once(process.stdin, "data");

  const residentBytes = [process.memoryUsage.rss()];
  const sampler = setInterval(() => residentBytes.push(process.memoryUsage.rss()), SAMPLE_MS);
  const cpuBefore = process.cpuUsage();
  const startMs = performance.now();
  const records = await worker.run(job.seconds);
  const elapsedSeconds = (performance.now() - startMs) / 1000;
  const { user, system } = process.cpuUsage(cpuBefore);
  clearInterval(sampler);

  const outcome: Outcome = { warmupRecords, records, elapsedSeconds, cpuSeconds: (user + system) / 1e6, residentBytes };
  console.log(`outcome ${JSON.stringify(outcome)}`);
  await worker.close();
  process.exit(0);
}
