import { type FileSlice, KIB, view } from "../base/bytes.ts";
import type { Socket } from "../base/network.ts";
import type { Run } from "./block-cache.ts";

/** A socket copies what the kernel has no room for, so it is given little at a time. */
const WRITE_BYTES = 256 * KIB;

/** Batches from several blocks, on their way to a socket without being joined. They can be read to their end once. */
export class Pieces implements FileSlice {
  length = 0;
  readonly #pieces: Uint8Array[] = [];
  readonly #lenders: Run[] = [];

  add(piece: Uint8Array, lender: Run): void {
    lender.loanCount++;
    this.#lenders.push(lender);
    this.#pieces.push(piece);
    this.length += piece.length;
  }

  copyTo(into: Uint8Array, at: number, skip: number, length: number): void {
    for (let done = 0; done < length;) {
      const part = this.#from(skip + done, length - done);
      into.set(part, at + done);
      done += part.length;
    }
    this.#reach(skip + length);
  }

  sendTo(socket: Pick<Socket, "write">, skip: number): number {
    const part = this.#from(skip, WRITE_BYTES);
    socket.write(part);
    this.#reach(skip + part.length);
    return part.length;
  }

  #reach(position: number): void {
    if (position < this.length) return;
    this.#pieces.length = 0;
    for (const lender of this.#lenders.splice(0)) lender.loanCount--;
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
