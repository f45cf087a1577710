import { join } from "node:path";
import { StartError } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import type { Uuid } from "../base/uuid.ts";
import type { StaticConfig } from "../config/static-config.ts";
import {
  asStartError,
  type DataDirectory,
  foldsCase,
  formatDataDirectory,
  openDataDirectory,
  signOfRecords,
  WrongDirectoryError,
} from "../log/directory/data-directory.ts";
import { LogStore, type StoreWorld } from "../log/log-store.ts";
import type { Reserve } from "../log/directory/reserve.ts";
import { Stores } from "../log/stores.ts";
import { metadataLogPath } from "../metadata/file-store.ts";
import type { MetadataImage } from "../metadata/image.ts";
import type { DirectoryImage } from "../metadata/records.ts";

export function metadataFolder(directory: string): string {
  return join(directory, "metadata");
}

/** Every directory that the settings name. */
export function pathsOf({ dataDirs, metadataDir }: StaticConfig): string[] {
  return [...new Set([...dataDirs, metadataDir ?? dataDirs[0]!])];
}

/** Returns the id of the shared store's cluster. If there is none it founds one, under the id given or a new one. */
type Join = (clusterId: Uuid | undefined) => Promise<Uuid>;

/**
 * Finds out what each configured path holds. A directory is known by its id and never by its path, and a blank path is
 * formatted only if no directory that was there is missed: it may be the mount point of a disk that did not come up.
 */
export class Directories {
  /** The missing ones that the operator has given up. */
  readonly abandoned: Uuid[] = [];
  /** In a cluster, the missing ones of a machine that came back blank. Other brokers' replicas make up for them. */
  readonly replaced: Uuid[] = [];
  /** Those that hold replicas and were not found. */
  readonly #missing: DirectoryImage[] = [];
  readonly #host: Host;
  readonly #config: StaticConfig;
  readonly #open = new Map<string, DataDirectory>();
  readonly #failures = new Map<string, StartError>();

  constructor(host: Host, config: StaticConfig) {
    this.#host = host;
    this.#config = config;
  }

  /** What the broker registers. */
  get images(): DirectoryImage[] {
    const found = Array.from(this.#open.values(), ({ path, identity }) => ({
      id: identity.directoryId,
      path,
      foldsCase: foldsCase(this.#host.disk, path),
      offline: false,
      full: false,
    }));
    return [...found, ...this.#missing];
  }

  /** Locks the directories that are formatted, and returns the one that has, or is to have, the metadata log. */
  async findHome(joinCluster?: Join): Promise<DataDirectory> {
    const { dataDirs, metadataDir, broker } = this.#config;
    for (const path of pathsOf(this.#config)) {
      await this.#attempt(path, () => openDataDirectory(this.#host, path, broker["node.id"]));
    }
    await this.#adoptMetadataDir();
    const home = this.#holderOfMetadata() ?? (await this.#found(metadataDir ?? dataDirs[0]!, joinCluster));
    const paths = new Map<Uuid, string>();
    for (const { path, identity } of this.#open.values()) {
      const twin = paths.get(identity.directoryId);
      if (twin !== undefined) throw unusable(`${path} is a copy of ${twin}; keep only one of them in log.dirs.`);
      paths.set(identity.directoryId, path);
      if (identity.clusterId === home.identity.clusterId) continue;
      throw unusable(
        `The data directory ${path} belongs to another cluster than ${home.path}, which has the metadata.`,
      );
    }
    return home;
  }

  /** Notes the directories that the metadata misses, and formats the new ones. Throws if none is left for data. */
  async settle(image: MetadataImage, home: DataDirectory): Promise<void> {
    const { logger } = this.#host;
    const { dataDirs, broker } = this.#config;
    const nodeId = broker["node.id"];
    const counts = image.directories.counts(nodeId);
    const present = new Set(this.#forData.map(({ identity }) => identity.directoryId));
    const registered = image.brokers.get(nodeId)?.directories ?? [];
    const isClustered = this.#config.sharedStore !== undefined;
    const isBlank = isClustered && !this.#hasAnyOf(registered);
    for (const known of registered) {
      const { id, path } = known;
      const isAbandoned = broker["log.dirs.abandoned"]?.includes(id) === true;
      if (present.has(id) && isAbandoned)
        logger.warn(`log.dirs.abandoned names ${id}, which is there and stays in use.`);
      if (present.has(id) || !counts.has(id)) continue;
      this.#missing.push({ ...known, offline: true });
      const what = `The data directory that was at ${path}`;
      if (isAbandoned) {
        this.abandoned.push(id);
        logger.warn(`${what} is given up, and its ${counts.get(id)} partitions start again, empty.`);
        continue;
      }
      if (isBlank || (isClustered && known.offline && this.#open.has(path))) {
        this.replaced.push(id);
        logger.warn(
          `${what} is gone, so its ${counts.get(id)} replicas are copied anew. ` +
            `Any that no other broker has stay offline until it is back, or is given up with log.dirs.abandoned=${id}.`,
        );
        continue;
      }
      const message =
        `${what} is missing, so its ${counts.get(id)} partitions are offline. ` +
        `Bring it back and restart, or give them up with log.dirs.abandoned=${id}.`;
      logger.error(message);
      if (!this.#open.has(path) && !this.#failures.has(path)) this.#failures.set(path, unusable(message));
    }
    for (const path of dataDirs) {
      if (this.#open.has(path) || this.#failures.has(path)) continue;
      await this.#attempt(path, () => formatDataDirectory(this.#host, path, nodeId, home.identity.clusterId));
    }
    if (this.#forData.length === 0) throw this.#failures.get(dataDirs[0]!)!;
  }

  /** A directory that has only the metadata gets no store to tend its reserve, and needs only the least. */
  openStores(world: StoreWorld, reserves: readonly Reserve[]): Stores {
    const { dataDirs } = this.#config;
    const stores = [];
    for (const reserve of reserves) {
      const directory = this.#open.get(reserve.directory);
      if (directory === undefined) continue;
      if (dataDirs.includes(directory.path)) stores.push(new LogStore(world, directory, reserve));
      else reserve.want(world.tuning.leastReserveBytes, this.#host.disk.space(directory.path).freeBytes / 2);
    }
    const unopened = dataDirs.filter((path) => !this.#open.has(path));
    return new Stores(stores, [...unopened, ...this.#missing.map(({ path }) => path)]);
  }

  unlock(): void {
    for (const directory of this.#open.values()) directory.unlock();
  }

  /** The open ones among `log.dirs`. */
  get #forData(): DataDirectory[] {
    return this.#config.dataDirs.flatMap((path) => this.#open.get(path) ?? []);
  }

  /** A directory that cannot be opened may be one of them. */
  #hasAnyOf(known: readonly DirectoryImage[]): boolean {
    const ids = new Set(known.map(({ id }) => id));
    return this.#failures.size > 0 || [...this.#open.values()].some(({ identity }) => ids.has(identity.directoryId));
  }

  async #attempt(path: string, claim: () => Promise<DataDirectory | undefined>): Promise<void> {
    try {
      const directory = await claim();
      if (directory !== undefined) this.#open.set(path, directory);
    } catch (cause) {
      const error = asStartError(path, cause);
      if (error instanceof WrongDirectoryError || pathsOf(this.#config).length === 1) throw error;
      this.#host.logger.error(error.message);
      this.#failures.set(path, error);
    }
  }

  /** Formats a `metadata.log.dir` into which the operator has moved the metadata folder. */
  async #adoptMetadataDir(): Promise<void> {
    const { metadataDir: path, broker } = this.#config;
    const clusterId = this.#forData[0]?.identity.clusterId;
    if (path === undefined || clusterId === undefined || this.#open.has(path) || this.#failures.has(path)) return;
    if (!this.#hasMetadata(path)) return;
    await this.#attempt(path, () => formatDataDirectory(this.#host, path, broker["node.id"], clusterId));
  }

  #hasMetadata(path: string): boolean {
    return this.#host.disk.sizeOf(metadataLogPath(metadataFolder(path))) !== undefined;
  }

  #holderOfMetadata(): DataDirectory | undefined {
    const { metadataDir } = this.#config;
    const [holder, second] = [...this.#open.values()].filter(({ path }) => this.#hasMetadata(path));
    if (holder === undefined) return undefined;
    if (second !== undefined) {
      throw unusable(`Both ${holder.path} and ${second.path} have a metadata log, and a broker has only one.`);
    }
    if (metadataDir !== undefined && metadataDir !== holder.path) {
      throw unusable(
        `metadata.log.dir is ${metadataDir}, but the metadata log is in ${holder.path}; move or unset it.`,
      );
    }
    return holder;
  }

  /**
   * Begins a new cluster, unless something shows that there was one: going on would take every partition for a stray.
   * A clustered broker that has lost only its copy of the metadata takes a new one.
   */
  async #found(wantedPath: string, joinCluster: Join | undefined): Promise<DataDirectory> {
    const [failure] = this.#failures.values();
    if (failure !== undefined) throw failure;
    const used = [...this.#open.values()].find(({ path, identity }) => {
      const hasJournal = this.#host.disk.list(join(path, "journal")).length > 0;
      return !identity.isFounder || hasJournal || signOfRecords(this.#host, path) !== undefined;
    });
    if (used !== undefined && joinCluster === undefined) {
      throw unusable(`${used.path} has been in use, but the metadata that names its partitions is missing.`);
    }
    const [begun] = this.#open.values();
    const clusterId = used?.identity.clusterId ?? (await joinCluster?.(begun?.identity.clusterId));
    if (begun !== undefined && (begun.path === wantedPath || this.#config.metadataDir === undefined)) return begun;
    const nodeId = this.#config.broker["node.id"];
    await this.#attempt(wantedPath, () => formatDataDirectory(this.#host, wantedPath, nodeId, clusterId));
    const home = this.#open.get(wantedPath);
    if (home === undefined) throw this.#failures.get(wantedPath)!;
    return home;
  }
}

function unusable(message: string): StartError {
  return new StartError("DATA_DIR_UNUSABLE", message);
}
