import { silentLogger } from "../base/logger.ts";
import { Broker } from "../broker/broker.ts";
import { localAddress } from "../broker/listeners.ts";
import { loadConfig } from "../config/load.ts";
import { realHost } from "../host/host.ts";
import { givenFolder, temporaryFolder } from "./data-folder.ts";

/** Broker settings under Kafka's names, such as `{ "num.partitions": 3 }`. */
export type Settings = Readonly<Record<string, string | number | boolean>>;

export interface BrokerOptions {
  /** The port of the first listener. By default, a free one, unless `config` sets `listeners`. */
  readonly port?: number;
  /** Where the data is kept. By default, a temporary folder that `stop` removes. */
  readonly dataDir?: string;
  readonly config?: Settings;
}

export interface RunningBroker {
  /** The first listener's `"host:port"`, for a client's bootstrap servers. */
  readonly bootstrap: string;
  /** The same for each listener, by its name. */
  readonly listeners: Readonly<Record<string, string>>;
  /** Sentences about the settings in `config` that are unknown or have no effect. */
  readonly notices: readonly string[];
  /** Resolves, and never rejects, if the broker can no longer serve. Call `stop` then. */
  readonly failure: Promise<Error>;
  /** Syncs and closes everything. It can be called more than once. */
  readonly stop: () => Promise<void>;
}

/** Runs a broker in this process. It prints nothing, handles no signals and opens no HTTP port. */
export async function startBroker(options: BrokerOptions = {}): Promise<RunningBroker> {
  const { config: overrides = {} } = options;
  const hasDataDir = options.dataDir !== undefined || "log.dirs" in overrides || "log.dir" in overrides;
  const folder = hasDataDir ? givenFolder(options.dataDir) : await temporaryFolder();
  try {
    const port = options.port ?? ("listeners" in overrides ? undefined : 0);
    const config = loadConfig({ overrides, port, dataDir: folder.path });
    const broker = await Broker.start(realHost(silentLogger), config);
    const { bootstrap, failure } = broker;
    const listeners = Object.fromEntries(broker.endpoints.map((each) => [each.name, localAddress(each)]));
    return {
      bootstrap,
      listeners,
      notices: config.notices,
      failure,
      stop: () => broker.stop().finally(folder.release),
    };
  } catch (error) {
    await folder.release();
    throw error;
  }
}
