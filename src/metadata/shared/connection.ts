import { messageOf, StartError } from "../../base/errors.ts";
import type { Host } from "../../base/host.ts";
import type { KeyValueStore } from "../../base/key-value.ts";
import { randomUuid, type Uuid } from "../../base/uuid.ts";
import type { SharedStoreSettings } from "../../config/etcd-settings.ts";
import { encodeRecords } from "../encoding.ts";
import { Patience } from "./patience.ts";
import { SharedLog } from "./shared-log.ts";

type ConnectionHost = Pick<Host, "clock" | "logger" | "randomBytes">;

/** The way to one cluster's prefix. */
export class Connection {
  readonly location: string;
  readonly settings: SharedStoreSettings;
  readonly log: SharedLog;
  readonly #host: ConnectionHost;

  constructor(host: ConnectionHost, store: KeyValueStore, settings: SharedStoreSettings) {
    this.location = `the metadata store (${settings.prefix} at ${settings.access.endpoints.join(", ")})`;
    this.settings = settings;
    this.log = new SharedLog(host, store, settings.prefix, new Patience(host, this.location));
    this.#host = host;
  }

  /** The id of the cluster, which is founded if the prefix is empty. Of several founders one wins. Throws `StartError`. */
  async join(clusterId: Uuid = randomUuid(this.#host)): Promise<Uuid> {
    try {
      for (;;) {
        const view = await this.log.look();
        if (view.log !== undefined) return view.log.origin.clusterId;
        await this.log.begin(view, { clusterId, supersedes: 0 }, 1, encodeRecords([{ type: "cluster", clusterId }]));
      }
    } catch (cause) {
      throw asStoreFailure(this.location, cause);
    }
  }

  /** The problem is the rest of a sentence that begins with the store's name. */
  refusal(problem: string): StartError {
    return new StartError("STORE_UNUSABLE", `T${this.location.slice(1)} ${problem}.`);
  }

  /** Whatever waits for the store throws the reason. */
  close(reason: Error): void {
    this.log.patience.end(reason);
    this.log.store.close();
  }
}

export function asStoreFailure(location: string, cause: unknown): StartError {
  if (cause instanceof StartError) return cause;
  return new StartError("STORE_UNUSABLE", `Cannot use ${location}: ${messageOf(cause).replace(/\.$/, "")}.`, { cause });
}
