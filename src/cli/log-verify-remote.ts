import { basename } from "node:path";
import { messageOf } from "../base/errors.ts";
import { parseStoreUrl } from "../base/object-store-url.ts";
import { copyAt } from "../broker/restore.ts";
import { openObjectStore } from "../host/objects/open.ts";
import { type Finding, InspectionError } from "../log/inspection/finding.ts";
import type { Target } from "../log/inspection/snapshot.ts";
import type { VerifyProgress } from "../log/inspection/verify.ts";
import type { MetadataImage } from "../metadata/image.ts";
import { verifyRemote } from "../tiering/verify.ts";
import { readingDisk } from "./log-output.ts";

/** Checks what the directory's metadata says is in the store: all of it, or one partition's. */
export async function verifyStore(
  { path, dataPath }: Target,
  url: string,
  progress: VerifyProgress,
): Promise<Finding[]> {
  const image = async (): Promise<MetadataImage> => {
    const copy = dataPath === undefined ? undefined : await copyAt({ disk: readingDisk }, dataPath);
    if (copy === undefined) throw new InspectionError("--remote needs the data directory that holds the metadata.");
    return copy.image;
  };
  const isWanted = (name: string): boolean => path === dataPath || name === basename(path);
  try {
    const store = await openObjectStore(parseStoreUrl(url));
    return await verifyRemote({ store, image, isWanted }, progress).finally(() => store.close());
  } catch (error) {
    if (error instanceof InspectionError) throw error;
    throw new InspectionError(`The store cannot be read: ${messageOf(error).replace(/\.$/, "")}.`);
  }
}
