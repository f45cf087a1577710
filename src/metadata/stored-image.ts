import { messageOf, StartError } from "../base/errors.ts";
import { decodeRecords } from "./encoding.ts";
import { decodeFile } from "./file-format.ts";
import { WritableImage } from "./image.ts";
import { unstamped } from "./shared/layout.ts";

export interface StoredImage {
  /** Where it was read. */
  readonly source: string;
  readonly image: WritableImage;
  /** Of its last entry. */
  readonly sequence: number;
}

/** The image in a metadata file's bytes, for those who may not open the store. Throws `StartError`. */
export function imageIn(file: Buffer, path: string): StoredImage {
  const image = new WritableImage();
  try {
    const { kind, entries } = decodeFile(file);
    for (const { bytes } of entries) image.apply(decodeRecords(kind === "copy" ? unstamped(bytes).bytes : bytes));
    return { source: path, image, sequence: entries.at(-1)!.sequence };
  } catch (cause) {
    throw new StartError("DATA_DIR_UNUSABLE", `Cannot use ${path}: ${messageOf(cause)}.`, { cause });
  }
}
