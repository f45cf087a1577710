import { MIB } from "../../base/bytes.ts";
import { Pieces } from "./pieces.ts";

const CHUNK_BITS = 20;
export const CHUNK_BYTES = MIB;

/**
 * The memory in which journal frames are built. Segments hold on to their records there until they write them, so
 * a chunk counts its users. Bytes are named by a numeric address, which spares the collector an object per append.
 */
export class Arena {
  readonly pieces = new Pieces();
  readonly #chunks: (Uint8Array | undefined)[] = [];
  /** Each chunk's `buffer`, which V8 is slow to look up. */
  readonly #memory: (ArrayBuffer | undefined)[] = [];
  readonly #users: number[] = [];
  readonly #free: number[] = [];

  get usedBytes(): number {
    return (this.#chunks.length - this.#free.length) * CHUNK_BYTES;
  }

  /** Returns the address of an unused chunk, of which the caller is now the one user. */
  allocate(): number {
    const index = this.#free.pop() ?? this.#chunks.length;
    const memory = (this.#memory[index] ??= Buffer.allocUnsafeSlow(CHUNK_BYTES).buffer);
    this.#chunks[index] ??= new Uint8Array(memory);
    this.#users[index] = 1;
    return index * CHUNK_BYTES;
  }

  chunkAt(address: number): Uint8Array {
    return this.#chunks[address >>> CHUNK_BITS]!;
  }

  view(address: number, length: number): Uint8Array {
    return new Uint8Array(this.#memory[address >>> CHUNK_BITS]!, address & (CHUNK_BYTES - 1), length);
  }

  retain(address: number): void {
    this.#users[address >>> CHUNK_BITS]!++;
  }

  release(address: number): void {
    const index = address >>> CHUNK_BITS;
    if (--this.#users[index]! === 0) this.#free.push(index);
  }

  /** Gives the unused chunks' memory back. */
  trim(): void {
    for (const index of this.#free) this.#chunks[index] = this.#memory[index] = undefined;
  }
}
