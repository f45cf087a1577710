import type { Clock } from "../base/clock.ts";
import type { Receiver, Socket } from "../base/network.ts";
import { Queue } from "../base/queue.ts";

/** Joins two parts of this process as a connection would. Both ends report these addresses. */
export function pipe(
  clock: Clock,
  hosts: Pick<Socket, "localHost" | "remoteHost">,
  acceptOne: (socket: Socket) => Receiver,
  acceptOther: (socket: Socket) => Receiver,
): void {
  const [one, other] = [new PipeEnd(clock, hosts), new PipeEnd(clock, hosts)];
  one.join(other, acceptOne);
  other.join(one, acceptOther);
}

class PipeEnd implements Socket {
  readonly localHost: string;
  readonly remoteHost: string;
  readonly zeroCopy = false;
  /** From each write until the other end has taken it, so that a writer never gets far ahead. */
  congested = false;
  readonly #clock: Clock;
  readonly #arrived = new Queue<Uint8Array>();
  #takenBytes = 0;
  #other!: PipeEnd;
  #receiver!: Receiver;
  #space: Uint8Array | undefined;
  #isPaused = false;
  #isClosed = false;

  constructor(clock: Clock, hosts: Pick<Socket, "localHost" | "remoteHost">) {
    this.#clock = clock;
    this.localHost = hosts.localHost;
    this.remoteHost = hosts.remoteHost;
  }

  join(other: PipeEnd, accept: (socket: Socket) => Receiver): void {
    this.#other = other;
    this.#receiver = accept(this);
  }

  write(bytes: Uint8Array): void {
    if (this.#isClosed || bytes.length === 0) return;
    this.congested = true;
    this.#other.#arrived.push(Buffer.from(bytes));
    this.#other.#deliverSoon();
  }

  sendFile(): number {
    return 0;
  }

  pause(): void {
    this.#isPaused = true;
  }

  resume(): void {
    this.#isPaused = false;
    this.#deliverSoon();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#clock.defer(() => {
      this.#receiver.closed();
      this.#other.close();
    });
  }

  #deliverSoon(): void {
    this.#clock.defer(() => this.#deliver());
  }

  #deliver(): void {
    for (let chunk = this.#arrived.peek(); chunk !== undefined; chunk = this.#arrived.peek()) {
      if (this.#isPaused || this.#isClosed) return;
      const space = this.#space ?? this.#receiver.space();
      const part = chunk.subarray(this.#takenBytes, this.#takenBytes + space.length);
      space.set(part);
      this.#takenBytes = (this.#takenBytes + part.length) % chunk.length;
      if (this.#takenBytes === 0) this.#arrived.shift();
      this.#receiver.received(part.length);
      this.#space = this.#receiver.space();
    }
    const writer = this.#other;
    if (!writer.congested || writer.#isClosed) return;
    writer.congested = false;
    writer.#receiver.drained();
  }
}
