import type { ObjectStore } from "../../base/object-store.ts";
import type { StoreLocation } from "../../base/object-store-url.ts";

export async function openObjectStore(location: StoreLocation): Promise<ObjectStore> {
  if (location.kind === "s3") return (await import("./s3-store.ts")).openS3(location, process.env);
  return new (await import("./file-store.ts")).FileStore(location.path);
}
