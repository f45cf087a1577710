import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { silentLogger } from "./base/logger.ts";
import { Broker } from "./broker/broker.ts";
import { loadConfig } from "./config/load.ts";
import { realHost } from "./host/host.ts";

export { StartError, type StartErrorCode } from "./base/errors.ts";

export interface BrokerOptions {
  /** The port of the first listener. By default, a free one, unless `config` sets `listeners`. */
  readonly port?: number;
  /** Where the data is kept. By default, a temporary folder that `stop` removes. */
  readonly dataDir?: string;
  /** Broker settings under Kafka's names, such as `{ "num.partitions": 3 }`. */
  readonly config?: Readonly<Record<string, string | number | boolean>>;
}

export interface RunningBroker {
  /** `"host:port"`, for a client's bootstrap servers. */
  readonly bootstrap: string;
  /** Sentences about the settings in `config` that are unknown or have no effect. */
  readonly notices: readonly string[];
  /** Syncs and closes everything. It can be called more than once. */
  readonly stop: () => Promise<void>;
}

/** Runs a broker in this process. It prints nothing, handles no signals and opens no HTTP port. */
export async function startBroker(options: BrokerOptions = {}): Promise<RunningBroker> {
  const { config: overrides = {} } = options;
  const hasDataDir = options.dataDir !== undefined || "log.dirs" in overrides || "log.dir" in overrides;
  const temporary = hasDataDir ? undefined : await mkdtemp(join(tmpdir(), "tailrace-"));
  const removeTemporary = async (): Promise<void> => {
    if (temporary !== undefined) await rm(temporary, { recursive: true, force: true });
  };
  try {
    const port = options.port ?? ("listeners" in overrides ? undefined : 0);
    const config = loadConfig({ overrides, port, dataDir: options.dataDir ?? temporary });
    const broker = await Broker.start(realHost(silentLogger), config);
    return { bootstrap: broker.bootstrap, notices: config.notices, stop: () => broker.stop().finally(removeTemporary) };
  } catch (error) {
    await removeTemporary();
    throw error;
  }
}
