import type { Host } from "../base/host.ts";
import type { DataDirectory } from "../log/directory/data-directory.ts";
import { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import { FileMetadataStore } from "../metadata/file-store.ts";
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
