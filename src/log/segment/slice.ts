import type { FileSlice } from "../../base/bytes.ts";
import type { Socket } from "../../base/network.ts";
import type { Segment } from "./segment.ts";

/** Batches of one segment, of which the last may be cut short. */
export class Slice implements FileSlice {
  readonly length: number;
  /** Whether the reader has nothing more to read after this. */
  readonly reachesEnd: boolean;
  readonly segment: Segment;
  readonly #position: number;

  constructor(segment: Segment, position: number, length: number, reachesEnd: boolean) {
    this.segment = segment;
    this.#position = position;
    this.length = length;
    this.reachesEnd = reachesEnd;
  }

  get endPosition(): number {
    return this.#position + this.length;
  }

  copyTo(into: Uint8Array, at: number, skip: number, length: number): void {
    this.segment.file.expectOnline();
    this.segment.file.read(into, at, length, this.#position + skip);
  }

  sendTo(socket: Pick<Socket, "sendFile">, skip: number): number {
    this.segment.file.expectOnline();
    const position = this.#position + skip;
    const inFileBytes = Math.min(this.length - skip, this.segment.file.writtenBytes - position);
    return inFileBytes > 0 ? socket.sendFile(this.segment.file.fd(), position, inFileBytes) : 0;
  }
}
