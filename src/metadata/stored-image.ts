import { messageOf, StartError } from "../base/errors.ts";
import { decodeRecords } from "./encoding.ts";
import { decodeFile } from "./file-format.ts";
import { type MetadataImage, WritableImage } from "./image.ts";

/** The image in a metadata file's bytes, for those who may not open the store. Throws `StartError`. */
export function imageIn(file: Buffer, path: string): MetadataImage {
  const image = new WritableImage();
  try {
    for (const { bytes } of decodeFile(file).entries) image.apply(decodeRecords(bytes));
  } catch (cause) {
    throw new StartError("DATA_DIR_UNUSABLE", `Cannot use ${path}: ${messageOf(cause)}.`, { cause });
  }
  return image;
}
