import { StartError } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import type { DataDirectory } from "../log/directory/data-directory.ts";
import { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import { FileMetadataStore } from "../metadata/file-store.ts";
import { registerBroker, type Registration } from "../metadata/registration.ts";
import { Refusal } from "../protocol/errors.ts";
import { metadataFolder } from "./directories.ts";

export async function openMetadata(host: Host, { path }: DataDirectory): Promise<ClusterMetadata> {
  return ClusterMetadata.open(host, await FileMetadataStore.open(host, metadataFolder(path)));
}

/** Gives a new cluster its id. It comes before a second directory is formatted, as that one vouches for the metadata. */
export function nameCluster(metadata: ClusterMetadata, { identity: { clusterId } }: DataDirectory): Promise<void> {
  return metadata.change((image) => ({
    records: image.clusterId === "" ? [{ type: "cluster", clusterId }] : [],
    result: undefined,
  }));
}

/** Registers this broker in its cluster, of which it may be the only member. */
export async function joinCluster(
  metadata: ClusterMetadata,
  { identity: { clusterId, nodeId } }: DataDirectory,
  self: Omit<Registration, "clusterId" | "nodeId">,
): Promise<void> {
  const result = await metadata.change((image) => registerBroker(image, { clusterId, nodeId, ...self }));
  if (result instanceof Refusal) throw new StartError("DATA_DIR_UNUSABLE", result.errorMessage!);
}
