import type { Disk, Fd } from "../../../src/base/disk.ts";
import type { Receiver, Socket } from "../../../src/base/network.ts";
import type { Lifetime } from "./lifetime.ts";
import type { Random } from "./random.ts";
import type { Wire } from "./wire.ts";

/** The process at one end of a connection. */
export interface Endpoint {
  readonly address: string;
  readonly lifetime: Lifetime;
  /** Where `sendFile` reads. Without it, `sendFile` sends nothing. */
  readonly disk?: Disk;
}

/** One end of an in-memory connection. Bytes arrive late, in order, and split or merged at any point. */
export class SimulatedSocket implements Socket {
  readonly localHost: string;
  readonly remoteHost: string;
  readonly zeroCopy: boolean;
  congested = false;
  readonly #endpoint: Endpoint;
  readonly #random: Random;
  /** To the peer. */
  readonly #wire: Wire;
  /** How many bytes the peer may leave unread before this end is congested. */
  readonly #windowBytes: number;
  readonly #slowestHopMs: number;
  peer!: SimulatedSocket;
  #receiver!: Receiver;
  #space!: Uint8Array;
  #onClosed!: () => void;
  readonly #inbox: Uint8Array[] = [];
  #inboxBytes = 0;
  #bytesOnWire = 0;
  #paused = false;
  #closed = false;
  #peerHasEnded = false;
  #waking = false;

  static pair(a: Endpoint, b: Endpoint, wire: (from: Endpoint, to: Endpoint) => Wire, random: Random) {
    const first = new SimulatedSocket(a, b, wire(a, b), random);
    const second = new SimulatedSocket(b, a, wire(b, a), random);
    first.peer = second;
    second.peer = first;
    return [first, second] as const;
  }

  private constructor(endpoint: Endpoint, remote: Endpoint, wire: Wire, random: Random) {
    this.localHost = endpoint.address;
    this.remoteHost = remote.address;
    this.zeroCopy = endpoint.disk !== undefined;
    this.#endpoint = endpoint;
    this.#random = random;
    this.#wire = wire;
    this.#windowBytes = Math.floor(random.magnitude(2 ** 11, 2 ** 22));
    this.#slowestHopMs = random.magnitude(0.02, 2);
    endpoint.lifetime.onEnd(() => this.close());
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  attach(receiver: Receiver, onClosed = () => {}): void {
    this.#receiver = receiver;
    this.#onClosed = onClosed;
    this.#askForSpace();
  }

  write(bytes: Uint8Array): void {
    this.#send(Buffer.from(bytes));
    if (!this.#closed && this.#unreadBytes > this.#windowBytes) this.congested = true;
  }

  sendFile(fd: Fd, position: number, length: number): number {
    const { disk } = this.#endpoint;
    const mostBytes = Math.min(length, this.#windowBytes - this.#unreadBytes);
    if (!disk || this.#closed || this.congested || mostBytes <= 0 || this.#random.chance(0.1)) return 0;
    const bytes = Buffer.allocUnsafe(this.#random.chance(0.3) ? this.#random.integer(1, mostBytes) : mostBytes);
    const sentBytes = disk.read(fd, bytes, 0, bytes.length, position);
    this.#send(bytes.subarray(0, sentBytes));
    return sentBytes;
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    this.#wake();
  }

  /** The peer still gets what the kernel had taken, unless it was congested. */
  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    if (this.congested) {
      this.#wire.clear();
      this.peer.#dropInbox();
    }
    this.#wire.carry(() => this.peer.#noteEnd());
    this.#endpoint.lifetime.after(this.#hopMs(), () => {
      this.#receiver.closed();
      this.#onClosed();
    });
  }

  /** From now on nothing passes either way, and neither end is told. */
  silence(): void {
    this.#wire.sever();
    this.peer.#wire.sever();
  }

  /** This end loses what it has not read, and is told that the connection is over. The peer is not. */
  reset(): void {
    this.silence();
    this.#dropInbox();
    this.#noteEnd();
  }

  /** What this end sends from now on arrives no earlier than that, while other connections flow. */
  holdUntil(atMs: number): void {
    this.#wire.holdUntil(atMs);
  }

  /** This end is told that the connection is over, and yet what it has sent goes on its way, as through a proxy. */
  strand(): void {
    this.peer.#wire.sever();
    this.#noteEnd();
  }

  get #unreadBytes(): number {
    return this.#bytesOnWire + this.peer.#inboxBytes;
  }

  #send(bytes: Uint8Array): void {
    if (this.#closed || bytes.length === 0) return;
    this.#bytesOnWire += bytes.length;
    this.#wire.carry(() => {
      this.#bytesOnWire -= bytes.length;
      this.peer.#inbox.push(bytes);
      this.peer.#inboxBytes += bytes.length;
      this.peer.#wake();
    });
  }

  #dropInbox(): void {
    this.#inbox.length = this.#inboxBytes = 0;
  }

  #noteEnd(): void {
    this.#peerHasEnded = true;
    this.#wake();
  }

  #hopMs(): number {
    return this.#random.magnitude(0.005, this.#slowestHopMs);
  }

  #wake(): void {
    if (this.#waking) return;
    this.#waking = true;
    this.#endpoint.lifetime.after(this.#hopMs(), () => {
      this.#waking = false;
      if (this.#closed) return;
      if (this.congested && this.#unreadBytes <= this.#windowBytes / 2) {
        this.congested = false;
        this.#receiver.drained();
      } else if (this.#inboxBytes > 0 && !this.#paused) {
        this.#deliver();
      } else {
        // A socket that is not being read learns of a close only from a failing write.
        if (this.#peerHasEnded && (!this.#paused || this.congested)) this.close();
        return;
      }
      this.#wake();
    });
  }

  #deliver(): void {
    const mostBytes = Math.min(this.#inboxBytes, this.#space.length);
    const sizeBytes = this.#random.chance(0.25) ? Math.round(this.#random.magnitude(1, mostBytes)) : mostBytes;
    for (let at = 0; at < sizeBytes;) {
      const chunk = this.#inbox[0]!;
      const count = Math.min(chunk.length, sizeBytes - at);
      this.#space.set(chunk.subarray(0, count), at);
      if (count === chunk.length) this.#inbox.shift();
      else this.#inbox[0] = chunk.subarray(count);
      at += count;
    }
    this.#inboxBytes -= sizeBytes;
    if (this.peer.congested) this.peer.#wake();
    this.#receiver.received(sizeBytes);
    this.#askForSpace();
  }

  #askForSpace(): void {
    this.#space = this.#receiver.space();
    if (this.#space.length === 0) throw this.#endpoint.lifetime.violation("A receiver lent no space");
  }
}
