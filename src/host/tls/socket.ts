import type net from "node:net";
import type tls from "node:tls";
import { KIB } from "../../base/bytes.ts";
import type { TlsError } from "../../base/errors.ts";
import type { Receiver, Socket } from "../../base/network.ts";
import { plainAddress } from "../socket.ts";
import { readInto } from "./internals.ts";

/** Node ends even a write that the kernel took at once only in the next turn, so a few must be let pass. */
const CONGESTED_FROM_BYTES = 64 * KIB;
const CONGESTED_FROM_WRITES = 64;
/** How long a close waits for those to leave. */
const LINGER_MS = 1000;

/** A TLS connection, from before its handshake. Its receiver gets no bytes until `open`. */
export class TlsSocket implements Socket {
  readonly localHost: string;
  readonly remoteHost: string;
  readonly zeroCopy = false;
  congested = false;
  peerPrincipal: string | undefined;
  failure: TlsError | undefined;
  readonly #wire: net.Socket;
  readonly #receiver: Receiver;
  #stream: tls.TLSSocket | undefined;
  #queuedWrites = 0;
  #isPaused = false;
  #isClosing = false;

  constructor(wire: net.Socket, accept: (socket: Socket) => Receiver) {
    this.localHost = plainAddress(wire.localAddress);
    this.remoteHost = plainAddress(wire.remoteAddress);
    this.#wire = wire;
    wire.on("error", () => {});
    wire.on("close", () => {
      this.#stream?.destroy();
      this.#receiver.closed();
    });
    this.#receiver = accept(this);
  }

  /** Call once the handshake is done, and the other side verified. */
  open(stream: tls.TLSSocket): void {
    this.#stream = stream;
    stream.on("error", () => stream.destroy());
    stream.on("end", () => this.close());
    const receiver = this.#receiver;
    readInto(stream, {
      buffer: () => receiver.space(),
      callback: (sizeBytes) => {
        if (!this.#isClosing) receiver.received(sizeBytes);
        return true;
      },
    });
    if (this.#isPaused) stream.pause();
    else stream.resume();
  }

  write(bytes: Uint8Array): void {
    const stream = this.#stream;
    if (stream === undefined || this.#isClosing || stream.destroyed) return;
    // With no write under way, the bytes are encrypted before the call returns.
    stream.write(stream.writableLength === 0 ? bytes : Buffer.from(bytes), this.#onWritten);
    this.#queuedWrites++;
    if (stream.writableLength >= CONGESTED_FROM_BYTES || this.#queuedWrites >= CONGESTED_FROM_WRITES)
      this.congested = true;
  }

  sendFile(): number {
    return 0;
  }

  pause(): void {
    this.#isPaused = true;
    this.#stream?.pause();
  }

  resume(): void {
    this.#isPaused = false;
    this.#stream?.resume();
  }

  holdProcess(isHeld: boolean): void {
    if (isHeld) this.#wire.ref();
    else this.#wire.unref();
  }

  close(): void {
    if (this.#isClosing) return;
    this.#isClosing = true;
    const stream = this.#stream;
    if (stream === undefined || this.congested) return void (stream ?? this.#wire).destroy();
    if (stream.destroyed) return;
    const deadline = setTimeout(() => stream.destroy(), LINGER_MS);
    stream.once("close", () => clearTimeout(deadline));
    stream.destroySoon();
  }

  abort(): void {
    // A connection that is shutting down cannot be reset.
    if (this.#isClosing || this.#wire.destroyed || this.#stream?.destroyed) this.#stream?.destroy();
    else this.#wire.resetAndDestroy();
    this.#isClosing = true;
  }

  readonly #onWritten = (error?: Error | null): void => {
    if (--this.#queuedWrites > 0 || error || !this.congested) return;
    this.congested = false;
    this.#receiver.drained();
  };
}
