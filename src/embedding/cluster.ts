import { join } from "node:path";
import { StartError } from "../base/errors.ts";
import { silentLogger } from "../base/logger.ts";
import { reopenCluster } from "../broker/restore.ts";
import { loadConfig } from "../config/load.ts";
import type { StaticConfig } from "../config/static-config.ts";
import { realClock } from "../host/clock.ts";
import { realHost } from "../host/host.ts";
import { MemoryKeyValues } from "../metadata/shared/memory-key-values.ts";
import type { Settings } from "./broker.ts";
import { ClusterNode } from "./cluster-node.ts";
import { givenFolder, temporaryFolder } from "./data-folder.ts";
import { Switchboard } from "./switchboard.ts";

const MAX_BROKERS = 32;
/** The address is never called. */
const OWN_SETTINGS = { "etcd.endpoints": "memory:1" };
const RESERVED = /^(etcd\.|(node|broker)\.id$|log\.dirs?$|metadata\.log\.dir$)/;

export interface ClusterOptions {
  /** How many. Three by default; their ids count from 1. */
  readonly brokers?: number;
  /** Holds a folder for each broker. By default, a temporary one that `stop` removes. */
  readonly dataDir?: string;
  /** For every broker, or for each by its id. */
  readonly config?: Settings | ((nodeId: number) => Settings);
}

export interface RunningCluster {
  /** Every broker's `"host:port"`, with commas between. */
  readonly bootstrap: string;
  readonly brokers: readonly { readonly nodeId: number; readonly bootstrap: string }[];
  /** Sentences about the settings in `config` that are unknown or have no effect. */
  readonly notices: readonly string[];
  /** Drops its connections and ends it, with no hand-over. The others elect new leaders at once. */
  readonly kill: (nodeId: number) => Promise<void>;
  /** Starts it again on its port and data, after a clean stop if it is running. This also ends its isolation. */
  readonly restart: (nodeId: number) => Promise<void>;
  /** Cuts it off from the other brokers and from the metadata. Clients still reach it. */
  readonly isolate: (nodeId: number) => Promise<void>;
  /** Ends every isolation. */
  readonly heal: () => Promise<void>;
  /** Syncs and closes every broker. It can be called more than once. */
  readonly stop: () => Promise<void>;
}

/** Runs several brokers in this process, as `startBroker` runs one. They share their metadata in memory. */
export async function startCluster(options: ClusterOptions = {}): Promise<RunningCluster> {
  const { brokers: count = 3, config = {} } = options;
  if (!Number.isInteger(count) || count < 1 || count > MAX_BROKERS) {
    throw new StartError("INVALID_CONFIG", `brokers is ${count}, but must be a whole number from 1 to ${MAX_BROKERS}.`);
  }
  const folder = options.dataDir === undefined ? await temporaryFolder() : givenFolder(options.dataDir);
  const store = new MemoryKeyValues(realClock);
  const switchboard = new Switchboard();
  const configOf = (nodeId: number, port: number): StaticConfig =>
    configFor(nodeId, port, folder.path!, typeof config === "function" ? config(nodeId) : config);
  const nodes = Array.from({ length: count }, (_, i) => {
    return new ClusterNode(i + 1, (port) => configOf(i + 1, port), store, switchboard);
  });
  const rewire = (change: () => void): void => {
    change();
    for (const node of nodes) node.followSwitchboard();
  };
  let stopping: Promise<void> | undefined;
  const stop = (): Promise<void> =>
    (stopping ??= (async () => {
      rewire(() => switchboard.heal());
      await settleAll(nodes.map((node) => node.stop())).finally(() => store.close());
    })().finally(folder.release));
  const nodeWith = (nodeId: number): ClusterNode => {
    if (stopping !== undefined) throw new Error("The cluster has been stopped.");
    const node = nodes.find((each) => each.nodeId === nodeId);
    if (node === undefined) throw new RangeError(`There is no broker ${nodeId}; the ids are 1 to ${count}.`);
    return node;
  };

  try {
    const configs = nodes.map(({ nodeId }) => configOf(nodeId, 0));
    const host = { ...realHost(silentLogger), openKeyValues: async () => store.connect() };
    await reopenCluster(
      host,
      configs[0]!.sharedStore!,
      configs.flatMap(({ dataDirs }) => dataDirs),
    );
    await settleAll(nodes.map((node) => node.restart()));
    // So that a topic that is made at once, through any of them, gets all its replicas.
    await Promise.all(nodes.map((node) => node.catchUp()));
    return {
      bootstrap: nodes.map(({ bootstrap }) => bootstrap).join(),
      brokers: nodes.map(({ nodeId, bootstrap }) => ({ nodeId, bootstrap })),
      notices: [...new Set(configs.flatMap(({ notices }) => notices))],
      kill: async (nodeId) => nodeWith(nodeId).kill(),
      async restart(nodeId) {
        const node = nodeWith(nodeId);
        rewire(() => switchboard.heal(nodeId));
        await node.restart();
      },
      isolate: async (nodeId) => rewire(() => switchboard.isolate(nodeWith(nodeId).nodeId)),
      heal: async () => rewire(() => switchboard.heal()),
      stop,
    };
  } catch (error) {
    await Promise.allSettled([stop()]);
    throw error;
  }
}

/** Port 0 is the one in `listeners`, or else a free one. */
function configFor(nodeId: number, port: number, folder: string, settings: Settings): StaticConfig {
  const reserved = Object.keys(settings).find((name) => RESERVED.test(name));
  if (reserved !== undefined) throw new StartError("INVALID_CONFIG", `startCluster sets ${reserved} itself.`);
  return loadConfig({
    overrides: { ...settings, ...OWN_SETTINGS, "node.id": nodeId },
    port: port === 0 && "listeners" in settings ? undefined : port,
    dataDir: join(folder, `broker-${nodeId}`),
  });
}

/** Waits for them all, and then throws the first failure. */
async function settleAll(tasks: readonly Promise<void>[]): Promise<void> {
  await Promise.allSettled(tasks);
  await Promise.all(tasks);
}
