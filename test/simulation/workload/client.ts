import type { Receiver, Socket } from "../../../src/base/network.ts";
import type { Api } from "../../../src/protocol/api.ts";
import type { Read, Shape, Written } from "../../../src/protocol/schema.ts";
import { ConnectionClosedError, decodeResponse, requestFrame } from "../../support/wire-client.ts";

/** Reads are copied out at once, so every connection lends the same memory. */
const SPACE = Buffer.alloc(256 * 1024);

/** `WireClient`'s counterpart on a simulated socket. */
export class SimulatedClient implements Receiver {
  readonly socket: Socket;
  readonly #waiters: { resolve(frame: Buffer): void; reject(error: Error): void }[] = [];
  #unread = Buffer.alloc(0);
  #nextCorrelationId = 0;
  #open = true;

  constructor(socket: Socket) {
    this.socket = socket;
  }

  async call<Q extends Shape, R extends Shape>(api: Api<Q, R>, version: number, body: Written<Q>): Promise<Read<R>> {
    if (!this.#open) throw new ConnectionClosedError("The connection closed.");
    const correlationId = this.#nextCorrelationId++;
    this.socket.write(requestFrame(api, version, body, { correlationId }));
    const frame = await new Promise<Buffer>((resolve, reject) => this.#waiters.push({ resolve, reject }));
    if (frame.readInt32BE(0) !== correlationId) throw new Error(`A ${api.name} reply came out of turn`);
    return decodeResponse(api, version, frame);
  }

  close(): void {
    this.socket.close();
  }

  space(): Uint8Array {
    return SPACE;
  }

  received(sizeBytes: number): void {
    let unread = Buffer.concat([this.#unread, SPACE.subarray(0, sizeBytes)]);
    for (let end; unread.length >= 4 && unread.length >= (end = 4 + unread.readUInt32BE(0));) {
      this.#waiters.shift()!.resolve(unread.subarray(4, end));
      unread = unread.subarray(end);
    }
    this.#unread = unread;
  }

  drained(): void {}

  closed(): void {
    this.#open = false;
    for (const waiter of this.#waiters.splice(0)) waiter.reject(new ConnectionClosedError("The connection closed."));
  }
}
