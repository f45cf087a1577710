import { MIB } from "../../base/bytes.ts";

const CAPACITY_BYTES = 16 * MIB;

export interface Unloadable {
  unload(): void;
}

/** Bounds the memory of the indexes that are loaded whole. The one loaded longest ago goes first. */
export class IndexCache {
  readonly #loaded = new Map<Unloadable, number>();
  #sizeBytes = 0;

  keep(index: Unloadable, sizeBytes: number): void {
    this.forget(index);
    for (const oldest of this.#loaded.keys()) {
      if (this.#sizeBytes + sizeBytes <= CAPACITY_BYTES) break;
      this.forget(oldest);
      oldest.unload();
    }
    this.#loaded.set(index, sizeBytes);
    this.#sizeBytes += sizeBytes;
  }

  forget(index: Unloadable): void {
    this.#sizeBytes -= this.#loaded.get(index) ?? 0;
    this.#loaded.delete(index);
  }
}
