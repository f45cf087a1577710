import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { StartError } from "../base/errors.ts";
import { silentLogger } from "../base/logger.ts";
import { reopenCluster } from "../broker/restore.ts";
import { loadConfig } from "../config/load.ts";
import { realDisk } from "../host/disk.ts";
import { realHost } from "../host/host.ts";
import { asStartError } from "../log/directory/data-directory.ts";
import { ChildServer } from "./child-server.ts";
import { LocalEtcd } from "./local-etcd.ts";
import { asText } from "./logger.ts";
import { say, type SettingOptions } from "./server-options.ts";
import { sourcesOf } from "./config-sources.ts";

export interface UpOptions extends SettingOptions {
  readonly brokers: number;
  readonly port: number;
  readonly dataDir: string;
}

interface LocalBroker {
  readonly server: ChildServer;
  /** Resolves once it serves. */
  readonly addresses: Promise<{ bootstrap: string; health: string }>;
}

/** Runs until it is told to stop, or etcd or every broker has ended, and returns the exit code. Throws `StartError`. */
export async function clusterUp(options: UpOptions, stopRequested: AbortSignal): Promise<number> {
  process.stdout.on("error", () => {});
  const stopped = stopRequested.aborted ? Promise.resolve() : once(stopRequested, "abort").then(() => {});
  // A mistake in the settings is told once, and before anything runs.
  loadConfig(sourcesOf({ ...options, port: options.port === 0 ? 0 : options.port + options.brokers - 1 }));
  const folder = resolve(options.dataDir);
  const unlock = claim(folder);
  const isEtcdNew = !existsSync(join(folder, "etcd"));
  const etcd = await LocalEtcd.start(folder);
  const brokers: LocalBroker[] = [];
  let code: number;
  try {
    await etcd.ready(stopRequested);
    if (stopRequested.aborted) return 0;
    const override = { ...options.override, "etcd.endpoints": etcd.url };
    const earlier = readdirSync(folder).filter((name) => /^broker-\d+$/.test(name));
    if (earlier.length > options.brokers)
      say(`This cluster has ${earlier.length} brokers, and the last ones stay down.`);
    if (isEtcdNew) {
      const { sharedStore } = loadConfig(sourcesOf({ ...options, override }));
      await reopenCluster(
        realHost(silentLogger),
        sharedStore!,
        earlier.map((name) => join(folder, name)),
      );
    }
    for (let id = 1; id <= options.brokers; id++) brokers.push(startBroker(id, { ...options, override }, folder));
    code = await Promise.race([stopped.then(() => 0), supervise(etcd, brokers, folder, stopRequested)]);
  } finally {
    const running = brokers.map(({ server }) => server).filter(({ hasEnded }) => !hasEnded);
    const failures = await Promise.all(running.map((server) => server.stop()));
    if (failures.some(Boolean)) code = 1;
    await etcd.server.stop();
    unlock();
  }
  say(`Stopped. The data stays in ${folder}.`);
  return code;
}

function claim(folder: string): () => void {
  try {
    mkdirSync(folder, { recursive: true });
    const unlock = realDisk.lock(join(folder, ".lock"));
    if (unlock === undefined) throw new StartError("DATA_DIR_LOCKED", `${folder} is in use by a cluster or a broker.`);
    return unlock;
  } catch (error) {
    throw asStartError(folder, error);
  }
}

function startBroker(nodeId: number, { config, override, port }: UpOptions, folder: string): LocalBroker {
  const command = [
    process.execPath,
    process.argv[1]!,
    "start",
    ...(config === undefined ? [] : [`--config=${config}`]),
    ...Object.entries({ ...override, "node.id": nodeId }).map(([name, value]) => `--override=${name}=${value}`),
    `--port=${port === 0 ? 0 : port + nodeId - 1}`,
    "--http-port=0",
    `--data-dir=${join(folder, `broker-${nodeId}`)}`,
  ];
  let bootstrap: string | undefined;
  let onReady: (addresses: Awaited<LocalBroker["addresses"]>) => void;
  const server = new ChildServer(`Broker ${nodeId}`, command, process.env, (line) => {
    const listening = /is listening on (\S+)/.exec(line)?.[1];
    const health = /Health checks are at (\S+)/.exec(line)?.[1];
    bootstrap ??= listening;
    if (health !== undefined) onReady({ bootstrap: bootstrap!, health });
    else if (listening === undefined)
      say(`[${nodeId}] ${/^\{"level".*\}$/.test(line) ? asText(line).trimEnd() : line}`);
  });
  return { server, addresses: new Promise((resolve) => (onReady = resolve)) };
}

/** Once all have started, a broker may be ended to try a failover, and the others run on. Returns the exit code. */
async function supervise(etcd: LocalEtcd, brokers: LocalBroker[], folder: string, stop: AbortSignal): Promise<number> {
  const endOf = async (server: ChildServer): Promise<void> => {
    const cause = await server.ended;
    if (!stop.aborted) say(`${server.name} has ended${cause ? ` (${cause.message})` : ""}.`);
  };
  const etcdEnd = endOf(etcd.server);
  const brokerEnds = brokers.map(({ server }) => endOf(server));
  const addresses = await Promise.race([
    Promise.all(brokers.map((broker) => broker.addresses)),
    etcdEnd,
    ...brokerEnds,
  ]);
  if (addresses === undefined) return 1;
  say(`etcd      ${etcd.url}  pid ${etcd.server.pid}  log ${etcd.logPath}`);
  for (const [index, { bootstrap, health }] of addresses.entries()) {
    const { name, pid } = brokers[index]!.server;
    say(`${name}  ${bootstrap}  pid ${pid}  health ${health}`);
  }
  say(`The cluster is up at ${addresses.map(({ bootstrap }) => bootstrap).join()} with its data in ${folder}.`);
  await Promise.race([etcdEnd, Promise.all(brokerEnds)]);
  return 1;
}
