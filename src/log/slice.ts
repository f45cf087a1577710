import type { FileSlice } from "../base/bytes.ts";
import type { Socket } from "../base/network.ts";
import type { SegmentFile } from "./segment-file.ts";

/** Batches of one segment, of which the last may be cut short. */
export class Slice implements FileSlice {
  readonly length: number;
  /** Whether the reader has nothing more to read after this. */
  readonly reachesEnd: boolean;
  readonly #file: SegmentFile;
  readonly #position: number;

  constructor(file: SegmentFile, position: number, length: number, reachesEnd: boolean) {
    this.#file = file;
    this.#position = position;
    this.length = length;
    this.reachesEnd = reachesEnd;
  }

  copyTo(into: Uint8Array, at: number, skip: number, length: number): void {
    this.#file.read(into, at, length, this.#position + skip);
  }

  sendTo(socket: Pick<Socket, "sendFile">, skip: number): number {
    const position = this.#position + skip;
    const inFileBytes = Math.min(this.length - skip, this.#file.writtenBytes - position);
    return inFileBytes > 0 ? socket.sendFile(this.#file.fd(), position, inFileBytes) : 0;
  }
}
