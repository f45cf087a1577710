import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { view } from "../../src/base/bytes.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { tlsOptions } from "../../test/support/certificates.ts";
import { splitAddress } from "../../test/support/wire-client.ts";

/** What Java's client offers in TLS 1.3, in its order. */
const JAVA_CIPHERS = "TLS_AES_256_GCM_SHA384:TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256";

interface Listener {
  /** Takes one reply, from its correlation id on. Its bytes last until the next read. */
  reply(reader: Reader): void;
  /** Follows the replies of one read. Returns whether more are due. */
  afterReplies(): boolean;
}

/** A connection that reads every reply into one buffer, so that the generator takes little CPU from the broker. */
export class Connection {
  readonly #socket: Socket;
  readonly #inbox: Buffer;
  #filledBytes = 0;
  #current: { listener: Listener; resolve(): void; reject(error: Error): void } | undefined;

  /** `inboxBytes` must hold the largest reply. */
  static async open(bootstrap: string, inboxBytes: number, tlsBootstrap?: string): Promise<Connection> {
    const connection = new Connection(tlsBootstrap ?? bootstrap, inboxBytes, tlsBootstrap !== undefined);
    await once(connection.#socket, tlsBootstrap === undefined ? "connect" : "secureConnect");
    connection.#socket.setNoDelay(true);
    return connection;
  }

  private constructor(bootstrap: string, inboxBytes: number, hasTls: boolean) {
    this.#inbox = Buffer.alloc(inboxBytes);
    const options = {
      ...splitAddress(bootstrap),
      onread: {
        buffer: () => view(this.#inbox, this.#filledBytes, inboxBytes),
        callback: (readBytes: number) => {
          try {
            this.#receive(readBytes);
          } catch (error) {
            this.#socket.destroy(error as Error);
          }
          return true;
        },
      },
    };
    this.#socket = hasTls ? connectTls({ ...options, ...tlsOptions(), ciphers: JAVA_CIPHERS }) : connect(options);
    this.#socket.on("error", (error) => this.#current?.reject(error));
    this.#socket.on("close", () => this.#current?.reject(new Error("The broker closed a connection.")));
  }

  write(frames: Uint8Array): void {
    this.#socket.write(frames);
  }

  /** Resolves when the listener expects no more. Rejects if it throws or the connection ends. */
  listen(listener: Listener): Promise<void> {
    if (this.#socket.destroyed) return Promise.reject(new Error("The broker closed a connection."));
    return new Promise((resolve, reject) => (this.#current = { listener, resolve, reject }));
  }

  /** Sends one request, and gives what `read` makes of its reply. */
  async call<T>(frame: Uint8Array, read: (reader: Reader) => T): Promise<T> {
    let result!: T;
    this.write(frame);
    await this.listen({ reply: (reader) => void (result = read(reader)), afterReplies: () => false });
    return result;
  }

  close(): void {
    this.#socket.destroy();
  }

  #receive(readBytes: number): void {
    const current = this.#current;
    if (!current) throw new Error("A reply came when none was due.");
    const inbox = this.#inbox;
    const filledBytes = this.#filledBytes + readBytes;
    let at = 0;
    while (filledBytes - at >= 4) {
      const frameBytes = 4 + inbox.readUInt32BE(at);
      if (frameBytes > inbox.length) throw new Error(`A reply of ${frameBytes} bytes is larger than any that is due.`);
      if (at + frameBytes > filledBytes) break;
      current.listener.reply(new Reader(inbox, at + 4, at + frameBytes));
      at += frameBytes;
    }
    this.#filledBytes = filledBytes - at;
    if (at === 0) return;
    inbox.copyWithin(0, at, filledBytes);
    if (current.listener.afterReplies()) return;
    this.#current = undefined;
    current.resolve();
  }
}
