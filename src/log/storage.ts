import { GroupedTask, Slots } from "../base/concurrency.ts";
import type { Fd } from "../base/disk.ts";
import type { Host } from "../base/host.ts";
import type { LiveConfig } from "../config/live-config.ts";
import { Arena } from "./commit/arena.ts";
import { DescriptorCache } from "./directory/descriptors.ts";
import type { Health } from "./directory/health.ts";
import { IndexCache } from "./segment/index-cache.ts";
import type { Tuning } from "./tuning.ts";

/** Node has four threads for file I/O. One stays free of segment syncs, so that the journal's never queues. */
const SEGMENT_SYNC_SLOTS = 3;

/** The limits that hold for the process, however many data directories it has. */
export type Pools = Pick<Storage, "descriptors" | "indexCache" | "syncSlots">;

export function newPools(host: Host, config: LiveConfig): Pools {
  return {
    descriptors: new DescriptorCache(host.disk, config.broker["log.max.open.files"]),
    indexCache: new IndexCache(),
    syncSlots: new Slots(SEGMENT_SYNC_SLOTS),
  };
}

/** What the logs of one data directory share. */
export class Storage {
  readonly host: Host;
  readonly path: string;
  readonly config: LiveConfig;
  readonly health: Health;
  readonly tuning: Tuning;
  readonly descriptors: DescriptorCache;
  readonly arena = new Arena();
  readonly indexCache: IndexCache;
  readonly syncSlots: Slots;
  /** Has a deleted log give up its directory's name now, if one still has it. */
  vacate: (name: string) => void = () => {};
  /** How many partition directories have been made, and how many of those names are durable. */
  #namesMade = 0;
  #namesSynced = 0;
  readonly #syncNames = new GroupedTask(async () => {
    const made = this.#namesMade;
    await this.syncDirectory(this.path);
    this.#namesSynced = made;
  });

  constructor(
    host: Host,
    path: string,
    config: LiveConfig,
    health: Health,
    tuning: Tuning,
    pools = newPools(host, config),
  ) {
    this.host = host;
    this.path = path;
    this.config = config;
    this.health = health;
    this.tuning = tuning;
    this.descriptors = pools.descriptors;
    this.indexCache = pools.indexCache;
    this.syncSlots = pools.syncSlots;
  }

  /** The disk's two syncs, watched by `health`. */
  sync(fd: Fd): Promise<void> {
    return this.health.synced(this.host.disk.sync(fd));
  }

  syncDirectory(path: string): Promise<void> {
    return this.health.synced(this.host.disk.syncDirectory(path));
  }

  /** Notes a new name in the data directory, and returns a ticket for `syncName`. */
  nameMade(): number {
    return ++this.#namesMade;
  }

  /** One sync serves all the partitions that were made before it. */
  async syncName(ticket: number): Promise<void> {
    if (ticket > this.#namesSynced) await this.#syncNames.run();
  }
}
