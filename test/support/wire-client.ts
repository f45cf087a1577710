// One connection that sends exactly the requests it is given.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import type { Api } from "../../src/protocol/api.ts";
import { readResponse, writeRequest } from "../../src/protocol/framing.ts";
import { Reader } from "../../src/protocol/reader.ts";
import type { Read, Shape, Written } from "../../src/protocol/schema.ts";
import { Writer } from "../../src/protocol/writer.ts";

export class ConnectionClosedError extends Error {
  override readonly name = "ConnectionClosedError";
}

interface Waiter {
  correlationId: number | undefined;
  resolve(frame: Buffer): void;
  reject(error: Error): void;
}

export function splitAddress(address: string): { host: string; port: number } {
  const { hostname, port } = new URL(`kafka://${address}`);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port) };
}

/** A whole request, size included. */
export function requestFrame<Q extends Shape>(
  api: Api<Q>,
  version: number,
  body: Written<Q>,
  { correlationId = 0, clientId = "test" }: { correlationId?: number; clientId?: string | null } = {},
): Buffer {
  const writer = new Writer();
  writeRequest(writer, api, { version, correlationId, clientId }, body);
  return writer.written();
}

/** Decodes a frame from `nextFrame`, and insists that nothing is left over. */
export function decodeResponse<R extends Shape>(api: Api<Shape, R>, version: number, frame: Buffer): Read<R> {
  const reader = new Reader(frame, 4);
  const response = readResponse(reader, api, version);
  if (reader.remaining > 0) throw new Error(`${reader.remaining} bytes follow a ${api.name} v${version} response.`);
  return response;
}

export class WireClient {
  /** Resolves when either side has closed the connection. */
  readonly closed: Promise<void>;
  readonly socket: Socket;
  clientId: string | null;
  readonly #waiters: Waiter[] = [];
  #nextCorrelationId = 1;
  #chunks: Buffer[] = [];
  #bufferedBytes = 0;
  #neededBytes = 4;
  #failure: Error | undefined;

  static async connect(bootstrap: string, { clientId = "test" }: { clientId?: string | null } = {}) {
    const socket = connect({ ...splitAddress(bootstrap), noDelay: true });
    await once(socket, "connect");
    return new WireClient(socket, clientId);
  }

  constructor(socket: Socket, clientId: string | null = "test") {
    this.socket = socket;
    this.clientId = clientId;
    // A reset is one more way for the broker to close, and "close" follows it.
    socket.on("error", () => {}).on("data", (chunk) => this.#receive(chunk));
    this.closed = new Promise((resolve) => {
      socket.once("close", () => {
        this.#fail(new ConnectionClosedError("The connection closed."));
        resolve();
      });
    });
  }

  /** Sends at once, so calls pipeline. Rejects if the connection closes first or replies come out of order. */
  async call<Q extends Shape, R extends Shape>(api: Api<Q, R>, version: number, body: Written<Q>): Promise<Read<R>> {
    return decodeResponse(api, version, await this.nextFrame(this.send(api, version, body)));
  }

  /** Sends a request without expecting a reply, as with `acks=0`. Returns its correlation id. */
  send<Q extends Shape>(api: Api<Q>, version: number, body: Written<Q>): number {
    const correlationId = this.#nextCorrelationId++;
    this.sendRaw(requestFrame(api, version, body, { correlationId, clientId: this.clientId }));
    return correlationId;
  }

  sendRaw(bytes: Uint8Array): void {
    this.socket.write(bytes);
  }

  /** The next reply that no earlier call waits for, from its correlation id on. */
  nextFrame(correlationId?: number): Promise<Buffer> {
    if (this.#failure) return Promise.reject(this.#failure);
    return new Promise((resolve, reject) => this.#waiters.push({ correlationId, resolve, reject }));
  }

  close(): Promise<void> {
    this.socket.destroy();
    return this.closed;
  }

  #receive(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#bufferedBytes += chunk.length;
    if (this.#bufferedBytes < this.#neededBytes) return;
    let rest = Buffer.concat(this.#chunks);
    while (rest.length >= (this.#neededBytes = rest.length < 4 ? 4 : 4 + rest.readUInt32BE(0))) {
      this.#deliver(rest.subarray(4, this.#neededBytes));
      rest = rest.subarray(this.#neededBytes);
    }
    this.#chunks = [rest];
    this.#bufferedBytes = rest.length;
  }

  #deliver(frame: Buffer): void {
    const correlationId = frame.readInt32BE(0);
    const waiter = this.#waiters[0];
    if (waiter && (waiter.correlationId ?? correlationId) === correlationId) {
      this.#waiters.shift();
      waiter.resolve(frame);
    } else {
      this.#fail(new Error(`Reply ${correlationId} came when ${waiter?.correlationId ?? "none"} was due.`));
      this.socket.destroy();
    }
  }

  #fail(error: Error): void {
    this.#failure ??= error;
    for (const waiter of this.#waiters.splice(0)) waiter.reject(this.#failure);
  }
}
