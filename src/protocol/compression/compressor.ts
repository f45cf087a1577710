import { createRequire } from "node:module";
import { KIB } from "../../base/bytes.ts";

/** "too-large" says nothing of whether the bytes are sound. */
export type Failure = "too-large" | "corrupt";

export type Decompressed = Uint8Array | Failure;

/** "brief" promises to be done with a result before the next call, which may then write over it. */
export type Use = "brief" | undefined;

export interface Compressor {
  /** `level` is on the codec's own scale; left out, it is the codec's default. */
  compress(plain: Uint8Array, level?: number): Uint8Array;
  /** Never throws for bad bytes, and never makes much more than `maxBytes`. The result may be a view of the input. */
  decompress(packed: Uint8Array, maxBytes: number, use?: Use): Decompressed;
}

/** Makes a result of bytes that lie in a codec's own memory. */
export function lasting(bytes: Uint8Array, use: Use): Uint8Array {
  return use === "brief" ? bytes : Buffer.from(bytes);
}

/** Each piece of a stream costs a call into a library however small it is, so a cap on bytes caps them too. */
export function maxPieces(maxBytes: number): number {
  return 16 + maxBytes / (4 * KIB);
}

/** Decompresses each piece of a stream, telling it how much room is left, and joins the results. */
export function decompressPieces<Piece>(
  pieces: readonly Piece[],
  maxBytes: number,
  decompress: (piece: Piece, roomBytes: number, use: Use) => Decompressed,
  use?: Use,
): Decompressed {
  const parts: Uint8Array[] = [];
  let roomBytes = maxBytes;
  for (const piece of pieces) {
    const part = decompress(piece, roomBytes, pieces.length === 1 ? use : undefined);
    if (typeof part === "string") return part;
    parts.push(part);
    roomBytes -= part.length;
  }
  return parts.length === 1 ? parts[0]! : Buffer.concat(parts);
}

/** Gives a library that is loaded on the first call, so that start-up pays for none. */
export function onFirstUse<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= createRequire(import.meta.url)(name) as Library);
}
