import { type FileSlice, KIB, view } from "../base/bytes.ts";
import type { Socket } from "../base/network.ts";

/** A socket copies what the kernel has no room for, so it is given little at a time. */
const WRITE_BYTES = 256 * KIB;

/** Batches from several blocks, on their way to a socket without being joined. */
export class Pieces implements FileSlice {
  length = 0;
  readonly #pieces: Uint8Array[] = [];

  add(piece: Uint8Array): void {
    this.#pieces.push(piece);
    this.length += piece.length;
  }

  copyTo(into: Uint8Array, at: number, skip: number, length: number): void {
    for (let done = 0; done < length;) {
      const part = this.#from(skip + done, length - done);
      into.set(part, at + done);
      done += part.length;
    }
  }

  sendTo(socket: Pick<Socket, "write">, skip: number): number {
    const part = this.#from(skip, WRITE_BYTES);
    socket.write(part);
    return part.length;
  }

  /** It ends with the piece that it begins in. */
  #from(position: number, maxBytes: number): Uint8Array {
    let at = position;
    let index = 0;
    for (; at >= this.#pieces[index]!.length; index++) at -= this.#pieces[index]!.length;
    const piece = this.#pieces[index]!;
    return view(piece, at, Math.min(piece.length, at + maxBytes));
  }
}
