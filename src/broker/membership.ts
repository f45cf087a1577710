import { join } from "node:path";
import { StartError } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import { type DataDirectory, signOfRecords } from "../log/data-directory.ts";
import { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import { FileMetadataStore } from "../metadata/file-store.ts";
import type { Endpoint } from "../metadata/records.ts";
import { registerBroker } from "../metadata/registration.ts";
import { Refusal } from "../protocol/errors.ts";

export async function openMetadata(host: Host, { path }: DataDirectory): Promise<ClusterMetadata> {
  return ClusterMetadata.open(host, await FileMetadataStore.open(host, join(path, "metadata")));
}

/** Registers this broker in its cluster, of which it may be the only member. */
export async function joinCluster(
  host: Host,
  metadata: ClusterMetadata,
  { path, identity }: DataDirectory,
  self: { rack: string | null; endpoints: readonly Endpoint[] },
): Promise<void> {
  // Going on would take every partition for a stray.
  if (metadata.image.clusterId === "" && signOfRecords(host, path) !== undefined) {
    throw new StartError("DATA_DIR_UNUSABLE", `${path} holds partitions, but the metadata that names them is missing.`);
  }
  const { clusterId, nodeId, directoryId } = identity;
  const result = await metadata.change((image) => registerBroker(image, { clusterId, nodeId, directoryId, ...self }));
  if (result instanceof Refusal) throw new StartError("DATA_DIR_UNUSABLE", result.errorMessage!);
}
