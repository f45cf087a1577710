// Node allocates every byte of a reply's body twice. At a download's rate that costs a full garbage collection every
// few megabytes, on the loop that serves produce. So a range's body is taken off the socket before Node's parser.
import type { Agent } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { KIB, NO_BYTES } from "../../base/bytes.ts";

/** Where the body of a 206 goes, if it has a length that fits. Its reply then comes after it, and is empty. */
export interface Landing {
  readonly into: Uint8Array;
  /** How much went there in the latest exchange. */
  sizeBytes: number;
}

const MAX_HEAD_BYTES = 16 * KIB;
const HEAD_END = "\r\n\r\n";
const LENGTH_LINE = /\r\ncontent-length:[ \t]*(\d+)[ \t]*(?=\r\n)/i;

const taps = new WeakMap<Duplex, Tap>();

/** Has the agent's sockets read into one buffer, and through a tap. */
export function tapSockets(agent: Agent): Agent {
  const connect = agent.createConnection.bind(agent);
  const buffer = Buffer.allocUnsafeSlow(256 * KIB);
  agent.createConnection = (options) => {
    const onread = { buffer, callback: (sizeBytes: number) => tap.take(buffer.subarray(0, sizeBytes)) };
    const socket = connect(Object.assign({ onread }, options)) as Socket;
    const tap = new Tap(socket);
    taps.set(socket, tap);
    return socket;
  };
  return agent;
}

/** For the socket's next reply. An exchange that ends early must destroy the socket. */
export function expectLanding(socket: Duplex, landing: Landing): void {
  taps.get(socket)!.expect(landing);
}

class Tap {
  readonly #socket: Socket;
  #landing: Landing | undefined;
  /** What Node has yet to be given of the reply's head. */
  #head = NO_BYTES;
  /** Known once the head is whole. */
  #bodyBytes: number | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  expect(landing: Landing): void {
    landing.sizeBytes = 0;
    this.#landing = landing;
  }

  /** The bytes are valid during the call only. Returns whether the socket is to go on reading. */
  take(bytes: Buffer): boolean {
    const landing = this.#landing;
    if (this.#socket.destroyed) return false;
    if (landing === undefined) return this.#pass(bytes);
    if (this.#bodyBytes === undefined) return this.#takeHead(bytes, landing);
    const takenBytes = bytes.copy(landing.into, landing.sizeBytes, 0, this.#bodyBytes - landing.sizeBytes);
    landing.sizeBytes += takenBytes;
    return landing.sizeBytes < this.#bodyBytes || this.#pass(bytes.subarray(takenBytes));
  }

  #takeHead(bytes: Buffer, { into }: Landing): boolean {
    const all = this.#head.length === 0 ? bytes : Buffer.concat([this.#head, bytes]);
    const endAt = all.indexOf(HEAD_END);
    if (endAt < 0 && all.length <= MAX_HEAD_BYTES) {
      this.#head = Buffer.from(all);
      return true;
    }
    const head = endAt < 0 ? "" : all.toString("latin1", 0, endAt + HEAD_END.length);
    const bodyBytes = Number(LENGTH_LINE.exec(head)?.[1] ?? Infinity);
    if (!head.startsWith("HTTP/1.1 206 ") || /\r\ntransfer-encoding:/i.test(head) || bodyBytes > into.length) {
      return this.#pass(bytes);
    }
    this.#head = Buffer.from(head.replace(LENGTH_LINE, "\r\ncontent-length: 0"), "latin1");
    this.#bodyBytes = bodyBytes;
    return this.take(all.subarray(head.length));
  }

  /** Gives Node what was held back and these bytes, and leaves the rest of the reply to it. */
  #pass(bytes: Buffer): boolean {
    const all = Buffer.concat([this.#head, bytes]);
    this.#head = NO_BYTES;
    this.#landing = this.#bodyBytes = undefined;
    return this.#socket.push(all);
  }
}
