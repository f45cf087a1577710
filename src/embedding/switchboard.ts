import type { Network, Receiver, Socket } from "../base/network.ts";

interface Line {
  readonly socket: Socket;
  readonly nodeId: number;
  /** The broker that it calls, or none for a connection that was accepted. */
  readonly calledId: number | undefined;
}

/** Carries the traffic of brokers that share a process, so that it can cut any of them off. */
export class Switchboard {
  readonly #isolated = new Set<number>();
  readonly #dead = new Set<number>();
  readonly #nodesByPort = new Map<number, number>();
  readonly #lines = new Set<Line>();

  /** The network for a new start of that broker. */
  plugIn(nodeId: number, network: Network): Network {
    this.#dead.delete(nodeId);
    return {
      listen: async (host, port, options, accept) => {
        const listener = await network.listen(host, port, options, (socket) =>
          this.#track({ socket, nodeId, calledId: undefined }, accept(socket)),
        );
        this.#nodesByPort.set(listener.port, nodeId);
        return listener;
      },
      connect: async (host, port, signal, accept, tls) => {
        const calledId = this.#nodesByPort.get(port);
        if (this.#isCut({ nodeId, calledId })) throw new Error("the brokers are cut off from each other");
        return network.connect(
          host,
          port,
          signal,
          (socket) => this.#track({ socket, nodeId, calledId }, accept(socket)),
          tls,
        );
      },
    };
  }

  isIsolated(nodeId: number): boolean {
    return this.#isolated.has(nodeId);
  }

  /** Cuts it off from the other brokers. Clients still reach it. */
  isolate(nodeId: number): void {
    this.#isolated.add(nodeId);
    this.#dropCut();
  }

  /** For one broker, or for all. */
  heal(nodeId?: number): void {
    if (nodeId === undefined) this.#isolated.clear();
    else this.#isolated.delete(nodeId);
  }

  /** Cuts it off from everyone, until it is plugged in again. */
  unplug(nodeId: number): void {
    this.#dead.add(nodeId);
    this.#dropCut();
  }

  #isCut({ nodeId, calledId }: Omit<Line, "socket">): boolean {
    if (this.#dead.has(nodeId)) return true;
    return calledId !== undefined && (this.#isolated.has(nodeId) || this.#isolated.has(calledId));
  }

  #dropCut(): void {
    for (const line of this.#lines) if (this.#isCut(line)) line.socket.close();
  }

  #track(line: Line, receiver: Receiver): Receiver {
    this.#lines.add(line);
    if (this.#isCut(line)) line.socket.close();
    return {
      space: () => receiver.space(),
      received: (sizeBytes) => receiver.received(sizeBytes),
      drained: () => receiver.drained(),
      closed: () => {
        this.#lines.delete(line);
        receiver.closed();
      },
    };
  }
}
