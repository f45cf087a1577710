import type { Network, Receiver, Socket } from "../../../src/base/network.ts";
import { systemError } from "./file-system.ts";
import type { Random } from "./random.ts";
import { type Endpoint, SimulatedSocket } from "./socket.ts";

const FIRST_FREE_PORT = 40_000;

/** The wires between all the machines. A machine has one address, whichever interface it asks to listen on. */
export class SimulatedNetwork {
  readonly #random: Random;
  readonly #listeners = new Map<string, (client: Endpoint) => SimulatedSocket>();

  constructor(random: Random) {
    this.#random = random;
  }

  /** Returns undefined if nothing listens there. */
  connect<R extends Receiver>(
    from: Endpoint,
    address: string,
    port: number,
    open: (socket: Socket) => R,
  ): R | undefined {
    const socket = this.#listeners.get(`${address}:${port}`)?.(from);
    if (!socket) return undefined;
    const receiver = open(socket);
    socket.attach(receiver);
    return receiver;
  }

  /** The network as one process sees it. */
  seenFrom(server: Endpoint): Network {
    const { address, lifetime } = server;
    return {
      listen: (_host, wantedPort, options, accept) =>
        lifetime.later(0.1, () => {
          let port = wantedPort || FIRST_FREE_PORT;
          while (wantedPort === 0 && this.#listeners.has(`${address}:${port}`)) port++;
          const key = `${address}:${port}`;
          if (this.#listeners.has(key)) throw systemError("EADDRINUSE", key);

          const closings: Promise<void>[] = [];
          const listener = (client: Endpoint) => {
            const endpoint = options.zeroCopy ? server : { address, lifetime };
            const [ours, theirs] = SimulatedSocket.pair(endpoint, client, this.#random.fork());
            closings.push(new Promise((resolve) => lifetime.after(0, () => ours.attach(accept(ours), resolve))));
            return theirs;
          };
          const unbind = () => this.#listeners.get(key) === listener && this.#listeners.delete(key);
          this.#listeners.set(key, listener);
          lifetime.onEnd(unbind);
          return {
            port,
            async close() {
              unbind();
              await Promise.all(closings);
            },
          };
        }),
    };
  }
}
