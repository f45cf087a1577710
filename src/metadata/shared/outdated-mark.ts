import { join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { replaceFile } from "../../base/files.ts";

/**
 * Says that a data directory is an older copy of the broker's, such as a restored snapshot of its machine. Catching up
 * with the store destroys the evidence, so this file keeps it until the cluster has been told.
 */
export class OutdatedMark {
  readonly #disk: Disk;
  readonly #folder: string;
  readonly #path: string;

  constructor(disk: Disk, folder: string) {
    this.#disk = disk;
    this.#folder = folder;
    this.#path = join(folder, "outdated");
  }

  get isSet(): boolean {
    return this.#disk.sizeOf(this.#path) !== undefined;
  }

  set(): Promise<void> {
    return replaceFile(this.#disk, this.#path, [Buffer.from("This directory is an older copy of its broker's.\n")]);
  }

  async clear(): Promise<void> {
    await this.#disk.remove(this.#path);
    await this.#disk.syncDirectory(this.#folder);
  }
}
