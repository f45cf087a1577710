// Relies on Node's internals: a connected socket's `_handle`, and that handle's `fd`.
import { writeSync } from "node:fs";
import net from "node:net";
import type { Fd } from "../base/disk.ts";
import type { Receiver, Socket, SocketOptions } from "../base/network.ts";
import { hasSystemCalls, systemCalls } from "./system-calls.ts";

interface WithHandle {
  _handle: { fd: Fd } | null;
}

/** A dual-stack listener shows an IPv4 address in IPv6's form, which clients could not use. */
export function plainAddress(address = ""): string {
  return address.replace(/^::ffff:(?=\d+\.)/, "");
}

export function setBufferSizes(socket: net.Socket, { sendBufferBytes, receiveBufferBytes }: SocketOptions): void {
  const { fd } = (socket as unknown as WithHandle)._handle!;
  if (sendBufferBytes > 0) systemCalls()?.setSocketOption(fd, "sendBuffer", sendBufferBytes);
  if (receiveBufferBytes > 0) systemCalls()?.setSocketOption(fd, "receiveBuffer", receiveBufferBytes);
}

/** Reads into its receiver's memory, and writes straight to the descriptor while the kernel has room. */
export class TcpSocket implements Socket {
  readonly localHost: string;
  readonly remoteHost: string;
  readonly zeroCopy: boolean;
  congested = false;
  readonly #stream: net.Socket;
  /** -1 on Windows. */
  readonly #fd: Fd;
  #receiver: Receiver | undefined;
  /** Set when `sendFile` has just filled the socket, which saves asking again. */
  #isFull = false;
  #queuedWrites = 0;

  /** `accepted` must be paused, with nothing read. It is used up. */
  constructor(accepted: net.Socket, options: SocketOptions, accept: (socket: Socket) => Receiver, onClose: () => void) {
    this.localHost = plainAddress(accepted.localAddress);
    this.remoteHost = plainAddress(accepted.remoteAddress);
    this.zeroCopy = options.zeroCopy && hasSystemCalls;
    setBufferSizes(accepted, options);
    // Only a socket that we construct can be given buffers to read into, so the handle moves to a new one.
    const internals = accepted as unknown as WithHandle;
    const handle = internals._handle!;
    internals._handle = null;
    accepted.destroy();
    this.#fd = handle.fd;

    const receiver = accept(this);
    const onread: net.OnReadOpts = {
      buffer: () => receiver.space(),
      callback: (sizeBytes) => {
        receiver.received(sizeBytes);
        return true;
      },
    };
    this.#stream = new net.Socket({ handle, onread } as net.SocketConstructorOpts);
    this.#receiver = receiver;
    this.#stream.on("error", () => {});
    this.#stream.on("end", () => this.close());
    this.#stream.on("close", () => {
      receiver.closed();
      onClose();
    });
  }

  write(bytes: Uint8Array): void {
    if (this.#stream.destroyed) return;
    const sentBytes = this.congested || this.#isFull ? 0 : this.#writeNow(bytes);
    this.#isFull = false;
    if (sentBytes === bytes.length) return;
    this.congested = true;
    this.#queuedWrites++;
    this.#stream.write(Buffer.from(bytes.subarray(sentBytes)), this.#onWritten);
  }

  sendFile(fd: Fd, position: number, length: number): number {
    // Once destroyed, the socket's number may be another's. Bytes that the stream still holds must go first.
    if (this.#stream.destroyed || this.congested || this.#isFull) return 0;
    const sentBytes = systemCalls()!.sendFile(this.#fd, fd, position, length);
    this.#isFull = sentBytes < length;
    return Math.max(0, sentBytes);
  }

  pause(): void {
    this.#stream.pause();
  }

  resume(): void {
    this.#stream.resume();
  }

  holdProcess(isHeld: boolean): void {
    if (isHeld) this.#stream.ref();
    else this.#stream.unref();
  }

  close(): void {
    // A receiver can refuse the socket before the stream exists.
    if (this.#receiver === undefined) process.nextTick(() => this.close());
    else this.#stream.destroy();
  }

  abort(): void {
    if (this.#receiver === undefined || this.#stream.destroyed) this.close();
    else this.#stream.resetAndDestroy();
  }

  /** Whatever went wrong, be it only a full buffer, the stream's own write then meets it and deals with it. */
  #writeNow(bytes: Uint8Array): number {
    try {
      return this.#fd < 0 ? 0 : writeSync(this.#fd, bytes, 0, bytes.length);
    } catch {
      return 0;
    }
  }

  readonly #onWritten = (error?: Error | null): void => {
    if (--this.#queuedWrites > 0 || error) return;
    this.congested = false;
    this.#receiver!.drained();
  };
}
