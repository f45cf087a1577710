import { StartError } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import type { SharedStoreSettings } from "../config/etcd-settings.ts";
import type { StaticConfig } from "../config/static-config.ts";
import type { DataDirectory } from "../log/directory/data-directory.ts";
import { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import { FileMetadataStore } from "../metadata/file-store.ts";
import { Connection } from "../metadata/shared/connection.ts";
import { OutdatedMark } from "../metadata/shared/outdated-mark.ts";
import { SharedMetadataStore } from "../metadata/shared/shared-store.ts";
import { type MetadataStore, STOPPING, StoreError } from "../metadata/store.ts";
import { Directories, metadataFolder, pathsOf } from "./directories.ts";
import type { Shutdown } from "./shutdown.ts";

export interface Membership {
  readonly directories: Directories;
  /** The directory that has the metadata log, or this broker's copy of it. */
  readonly home: DataDirectory;
  readonly metadata: ClusterMetadata;
  /** Whether others have carried this broker's metadata on, so that what it no longer lists was deleted on purpose. */
  readonly isRejoining: boolean;
  /** Given if the home is an older copy of this broker's. Clear it once the registration has said so. */
  readonly outdated: OutdatedMark | undefined;
}

/**
 * Locks and settles the directories and opens the metadata, alone or in a cluster, and adds their closing to the
 * shutdown. It waits for a shared store that is away. The signal gives up a start: it closes the way to that store,
 * whenever it comes, so that this call and any change throw. Throws `StartError`.
 */
export async function openMembership(
  host: Host,
  config: StaticConfig,
  shutdown: Shutdown,
  signal?: AbortSignal,
): Promise<Membership> {
  const directories = new Directories(host, config);
  shutdown.add(() => directories.unlock());
  const { home, store, isRejoining, mark } = await (config.sharedStore === undefined
    ? openAlone(host, directories)
    : openShared(host, directories, config.sharedStore, shutdown, signal));
  const metadata = await ClusterMetadata.open(host, store);
  shutdown.add(() => metadata.close());
  if (pathsOf(config).length > 1) await nameCluster(metadata, home);
  await directories.settle(metadata.image, home);
  const outdated = mark?.isSet === true ? mark : undefined;
  if (outdated !== undefined) {
    host.logger.warn(
      `${home.path} is an older copy of this broker's directory, so its replicas lead again only once they have caught up.`,
    );
  }
  return { directories, home, metadata, isRejoining, outdated };
}

interface Opened {
  readonly home: DataDirectory;
  readonly store: MetadataStore;
  readonly isRejoining: boolean;
  readonly mark?: OutdatedMark;
}

async function openAlone(host: Host, directories: Directories): Promise<Opened> {
  const home = await directories.findHome();
  const store = await FileMetadataStore.open(host, metadataFolder(home.path));
  if (store.kind !== "copy") return { home, store, isRejoining: false };
  await store.close();
  const message = `The data directory ${home.path} belongs to a cluster; set etcd.endpoints to start it.`;
  throw new StartError("DATA_DIR_UNUSABLE", message);
}

async function openShared(
  host: Host,
  directories: Directories,
  settings: SharedStoreSettings,
  shutdown: Shutdown,
  signal: AbortSignal | undefined,
): Promise<Opened> {
  const connection = new Connection(host, await host.openKeyValues(settings.access), settings);
  const close = (): void => connection.close(new StoreError(STOPPING));
  shutdown.add(close);
  if (signal?.aborted) close();
  signal?.addEventListener("abort", close);
  const home = await directories.findHome((clusterId) => connection.join(clusterId));
  const copy = await FileMetadataStore.open(host, metadataFolder(home.path));
  const isRejoining = copy.kind === "copy";
  const mark = new OutdatedMark(host.disk, metadataFolder(home.path));
  return { home, store: new SharedMetadataStore(host, connection, copy, home.identity, mark), isRejoining, mark };
}

/** Gives a new cluster its id. It comes before a second directory is formatted, as that one vouches for the metadata. */
function nameCluster(metadata: ClusterMetadata, { identity: { clusterId } }: DataDirectory): Promise<void> {
  return metadata.change((image) => ({
    records: image.clusterId === "" ? [{ type: "cluster", clusterId }] : [],
    result: undefined,
  }));
}
