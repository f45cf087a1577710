import type { Fd } from "./disk.ts";
import type { TlsError } from "./errors.ts";
import type { ServerTls, TlsAccess } from "./tls.ts";

export type { TlsAccess };

/** One end of a TCP connection. */
export interface Socket {
  /** The address of ours that the peer reached. */
  readonly localHost: string;
  readonly remoteHost: string;
  /** Whom a verified client certificate names. A socket is accepted before its handshake: ask at the first `received`. */
  readonly peerPrincipal?: string;
  /** Why TLS closed it, if it did. */
  readonly failure?: TlsError;
  /** True from a write that the kernel had no room for until the receiver's `drained`. */
  readonly congested: boolean;
  /** Whether `sendFile` can be used. */
  readonly zeroCopy: boolean;
  /** Takes all the bytes. The caller may overwrite them as soon as it returns. */
  write(bytes: Uint8Array): void;
  /**
   * Sends from a file without copying, and returns how many bytes went. It returns 0 where that is not possible now:
   * the caller then sends the next few bytes with `write`, which can wait for room.
   */
  sendFile(fd: Fd, position: number, length: number): number;
  pause(): void;
  resume(): void;
  /** Whether the socket keeps the process alive, as it does at first. Absent where there is no process to keep. */
  holdProcess?(isHeld: boolean): void;
  /** Closes at once. The receiver's `closed` follows later. */
  close(): void;
  /** As `close`, but the kernel drops what it has not delivered, which it would otherwise go on sending for minutes. */
  abort?(): void;
}

/** Whoever reads a socket. It lends the memory that the kernel fills. */
export interface Receiver {
  /** Where the next read goes; never empty. Asked once at the start and once after each `received`. */
  space(): Uint8Array;
  received(sizeBytes: number): void;
  drained(): void;
  closed(): void;
}

export interface Listener {
  readonly port: number;
  /** Stops accepting, and resolves once every accepted socket has closed too. */
  close(): Promise<void>;
}

export interface SocketOptions {
  /** -1 leaves a size to the kernel. */
  readonly sendBufferBytes: number;
  readonly receiveBufferBytes: number;
  readonly backlog: number;
  /** Whether `sendFile` may be used. */
  readonly zeroCopy: boolean;
  /** Asked for each connection. Absent for plain text. */
  readonly tls?: () => ServerTls;
}

export interface Network {
  /** An empty host means every interface, and port 0 a free port. */
  listen(host: string, port: number, options: SocketOptions, accept: (socket: Socket) => Receiver): Promise<Listener>;
  /** Calls `accept` and then resolves. Rejects with the system's error, a `TlsError`, or once the signal aborts the attempt. */
  connect(
    host: string,
    port: number,
    signal: AbortSignal,
    accept: (socket: Socket) => Receiver,
    tls?: TlsAccess,
  ): Promise<void>;
}
