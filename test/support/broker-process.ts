// Tailrace as its own process, from the built command.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Child, REPO_ROOT } from "./child.ts";

export interface BrokerProcessOptions {
  /** A temporary folder by default, which goes when the process does. */
  dataDir?: string;
  /** A free port by default. */
  port?: number;
  config?: Record<string, string | number | boolean>;
  /** More arguments for `tailrace start`. */
  args?: string[];
  /** Arguments for Node itself, such as `--cpu-prof`. */
  nodeOptions?: string[];
  /** A command that sets something up, and then replaces itself with its further arguments. */
  launcher?: string[];
}

export type BrokerProcess = Awaited<ReturnType<typeof spawnBroker>>;

export const LISTENING = /listening on (\S+:\d+)\D/;

export async function spawnBroker(options: BrokerProcessOptions = {}) {
  const { port = 0, config = {}, args = [], nodeOptions = [], launcher = [] } = options;
  const dataDir = options.dataDir ?? mkdtempSync(join(tmpdir(), "tailrace-"));
  const [command, ...commandArgs] = [
    ...launcher,
    process.execPath,
    ...nodeOptions,
    join(REPO_ROOT, "dist/cli.cjs"),
    "start",
    `--port=${port}`,
    "--http-port=0",
    ...("log.dirs" in config ? [] : [`--data-dir=${dataDir}`]),
    ...Object.entries(config).flatMap(([name, value]) => ["--override", `${name}=${value}`]),
    ...args,
  ];
  const child = new Child(command!, commandArgs);
  const exited = child.exited.finally(() => {
    if (!options.dataDir) rmSync(dataDir, { recursive: true, force: true });
  });
  const [, bootstrap] = await child.printed(LISTENING);
  return {
    bootstrap: bootstrap!,
    pid: child.process.pid!,
    dataDir,
    exited,
    httpUrl: async () => (await child.printed(/(http:\S+)\/healthz/))[1]!,
    output: () => child.output,
    /** SIGTERM. Rejects unless the broker ends cleanly. */
    async stop(): Promise<void> {
      child.process.kill("SIGTERM");
      const exit = await exited;
      if (exit.code !== 0) throw child.failure(exit);
    },
    /** SIGKILL. */
    async kill(): Promise<void> {
      child.process.kill("SIGKILL");
      await exited;
    },
  };
}
