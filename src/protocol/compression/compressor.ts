import { createRequire } from "node:module";

/** "too-large" says nothing of whether the rest is sound. */
export type Decompressed = Uint8Array | "too-large" | "corrupt";

export interface Compressor {
  /** `level` is the codec's own scale; left out, it is the codec's default. */
  compress(plain: Uint8Array, level?: number): Uint8Array;
  /** The result may be shared memory, valid only until this thread next compresses or decompresses. */
  decompress(packed: Uint8Array, maxBytes: number): Decompressed;
}

/** Gives a library that is loaded on the first call, so that start-up pays for none. */
export function onFirstUse<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= createRequire(import.meta.url)(name) as Library);
}
