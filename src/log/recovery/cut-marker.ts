import { join } from "node:path";
import { NO_BYTES } from "../../base/bytes.ts";
import { writeFile } from "../../base/files.ts";
import type { Storage } from "../storage.ts";

/**
 * A file that is there while recovery cuts logs. If recovery is killed between a cut and its sync, the next start
 * finds nothing to cut, and yet a power cut could bring the tail back; this tells it to sync every log's end.
 */
export class CutMarker {
  readonly wasInterrupted: boolean;
  readonly #storage: Storage;
  readonly #path: string;
  #isSet: boolean;

  constructor(storage: Storage) {
    this.#storage = storage;
    this.#path = join(storage.path, "cutting");
    this.wasInterrupted = this.#isSet = storage.host.disk.sizeOf(this.#path) !== undefined;
  }

  set(): void {
    if (!this.#isSet) writeFile(this.#storage.host.disk, this.#path, NO_BYTES);
    this.#isSet = true;
  }

  async clear(): Promise<void> {
    if (this.#isSet) await this.#storage.host.disk.remove(this.#path);
  }
}
