import type { Receiver, Socket } from "../../src/base/network.ts";
import type { Api } from "../../src/protocol/api.ts";
import { readRequestHeader, writeResponse } from "../../src/protocol/framing.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { Writer } from "../../src/protocol/writer.ts";
import type { Random } from "../simulation/world/random.ts";
import { decodeResponse, requestFrame } from "../support/wire-client.ts";
import { APIS } from "./brokers.ts";
import { damaged } from "./damage.ts";
import { framed, Line } from "./line.ts";
import type { Messages } from "./messages.ts";

export type Direction = "requests" | "replies";

/** Stands between our client and a broker, and changes some of the messages that go one way. */
export class Tamperer {
  count = 0;
  readonly #random: Random;
  readonly #messages: Messages;
  readonly #direction: Direction;

  constructor(random: Random, messages: Messages, direction: Direction) {
    this.#random = random;
    this.#messages = messages;
    this.#direction = direction;
    messages.oddChance = 0.5;
  }

  /** The client writes each request whole. */
  between(socket: Socket, accept: (socket: Socket) => Receiver): Receiver {
    const asked = new Map<number, [api: Api, version: number]>();
    const write = socket.write.bind(socket);
    socket.write = (bytes) => {
      const reader = new Reader(Buffer.from(bytes), 4);
      const key = reader.int16();
      const api = APIS.find((it) => it.key === key)!;
      const { version, ...header } = readRequestHeader(reader, api);
      asked.set(header.correlationId, [api, version]);
      if (!this.#strikes("requests")) return write(bytes);
      const body = this.#messages.alter(api.request.shape, version, api.request.read(reader, version), 0.15);
      write(requestFrame(api, version, body, header));
    };
    const client = accept(socket);
    const line = new Line(socket);
    line.drained = () => client.drained();
    line.closed = () => client.closed();
    line.onFrame = (frame) => {
      let bytes = this.#strikes("replies") ? this.#reply(frame, ...asked.get(frame.readInt32BE(0))!) : framed(frame);
      while (bytes.length > 0) {
        const sizeBytes = bytes.copy(client.space());
        bytes = bytes.subarray(sizeBytes);
        client.received(sizeBytes);
      }
    };
    return line;
  }

  #strikes(direction: Direction): boolean {
    return direction === this.#direction && this.#random.chance(0.25) && ++this.count > 0;
  }

  #reply(frame: Buffer, api: Api, version: number): Buffer {
    const random = this.#random;
    if (random.chance(0.05)) return damaged(random, framed(frame));
    if (random.chance(0.25)) return framed(damaged(random, frame, 4));
    const reply = this.#messages.alter(api.response.shape, version, decodeResponse(api, version, frame), 0.1);
    const writer = new Writer();
    writeResponse(writer, api, version, frame.readInt32BE(0), reply);
    return writer.written();
  }
}
