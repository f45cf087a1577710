import { StartError } from "../base/errors.ts";
import { silentLogger } from "../base/logger.ts";
import { copyAt, restoreCluster } from "../broker/restore.ts";
import { loadConfig } from "../config/load.ts";
import { realHost } from "../host/host.ts";
import { say, type SettingOptions } from "./server-options.ts";
import { sourcesOf } from "./config-sources.ts";

export interface RestoreFlags extends SettingOptions {
  readonly force?: boolean;
}

/** Returns the exit code. Throws `StartError`. */
export async function clusterRestore(paths: readonly string[], flags: RestoreFlags): Promise<number> {
  const { sharedStore } = loadConfig(sourcesOf(flags));
  if (sharedStore === undefined) {
    throw new StartError("INVALID_CONFIG", "Set etcd.endpoints, with --config or --override, as for a broker.");
  }
  const host = realHost({ ...silentLogger, warn: (message) => void process.stderr.write(`${message}\n`) });
  const copies = [];
  for (const path of paths) {
    const copy = await copyAt(host, path);
    if (copy === undefined) {
      throw new StartError("DATA_DIR_UNUSABLE", `${path} is neither a .log file nor has metadata/metadata.log in it.`);
    }
    say(`${copy.source} ends at change ${copy.sequence}.`);
    copies.push(copy);
  }
  const { source, sequence, image } = await restoreCluster(host, sharedStore, copies, { force: flags.force });
  say(`Restored cluster ${image.clusterId} from ${source}, as of change ${sequence}.`);
  say(`Topics: ${image.topicsById.size}. Brokers, which can now be started: ${[...image.brokers.keys()].join(", ")}.`);
  return 0;
}
