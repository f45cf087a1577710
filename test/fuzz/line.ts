import type { Receiver, Socket } from "../../src/base/network.ts";
import type { Scheduler } from "../simulation/world/scheduler.ts";

/** Reads are copied out at once, so every connection lends the same memory. */
const SPACE = Buffer.alloc(64 * 1024);

/** A connection that sends any bytes, and takes whatever frames come back. */
export class Line implements Receiver {
  readonly socket: Socket;
  isClosed = false;
  /** Called with each frame, without its size. By default they queue for `next`. */
  onFrame = (frame: Buffer) => void this.#frames.push(frame);
  onChange = () => {};
  readonly #frames: Buffer[] = [];
  #unread = Buffer.alloc(0);

  constructor(socket: Socket) {
    this.socket = socket;
  }

  /** Undefined if the connection closes or the time passes first. */
  next(scheduler: Scheduler, patienceMs: number): Promise<Buffer | undefined> {
    return new Promise((resolve) => {
      const end = () => {
        timer.cancel();
        this.onChange = () => {};
        resolve(this.#frames.shift());
      };
      const timer = scheduler.at(scheduler.nowMs + patienceMs, end);
      this.onChange = () => (this.isClosed || this.#frames.length > 0) && end();
      this.onChange();
    });
  }

  space(): Uint8Array {
    return SPACE;
  }

  received(sizeBytes: number): void {
    let unread = Buffer.concat([this.#unread, SPACE.subarray(0, sizeBytes)]);
    for (let end; unread.length >= 4 && unread.length >= (end = 4 + unread.readUInt32BE(0));) {
      this.onFrame(unread.subarray(4, end));
      unread = unread.subarray(end);
    }
    this.#unread = unread;
    this.onChange();
  }

  drained(): void {}

  closed(): void {
    this.isClosed = true;
    this.onChange();
  }
}

/** With its size before it. */
export function framed(body: Uint8Array): Buffer {
  const frame = Buffer.concat([Buffer.alloc(4), body]);
  frame.writeInt32BE(body.length);
  return frame;
}
