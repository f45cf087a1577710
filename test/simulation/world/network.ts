import { entryOf } from "../../../src/base/maps.ts";
import type { Network, Receiver, Socket } from "../../../src/base/network.ts";
import { systemError } from "./file-system.ts";
import type { Random } from "./random.ts";
import type { Scheduler } from "./scheduler.ts";
import { type Endpoint, SimulatedSocket } from "./socket.ts";
import { Route, Wire } from "./wire.ts";

const FIRST_FREE_PORT = 40_000;
const FIRST_SYN_RETRY_MS = 1000;
/** Linux gives up after seven tries. */
const LAST_SYN_RETRY_MS = 64_000;

/** The wires between all the machines. A machine has one address, whichever interface it asks to listen on. */
export class SimulatedNetwork {
  readonly #scheduler: Scheduler;
  readonly #random: Random;
  readonly #routes = new Map<string, Route>();
  #sockets: SimulatedSocket[] = [];
  readonly #listeners = new Map<string, (client: Endpoint) => SimulatedSocket>();

  constructor(scheduler: Scheduler, random: Random) {
    this.#scheduler = scheduler;
    this.#random = random;
  }

  route(from: string, to: string): Route {
    return entryOf(this.#routes, `${from} ${to}`, () => new Route());
  }

  /** The ends of connections that are open at that address. */
  socketsAt(address: string): SimulatedSocket[] {
    this.#sockets = this.#sockets.filter((socket) => !socket.isClosed);
    return this.#sockets.filter((socket) => socket.localHost === address);
  }

  /** Connects at once, whatever the routes are like. Returns undefined if nothing listens there. */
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
      connect: (host, port, signal, accept) => this.#dial(server, host, port, signal, accept),
      listen: (_host, wantedPort, options, accept) =>
        lifetime.later(0.1, () => {
          let port = wantedPort || FIRST_FREE_PORT;
          while (wantedPort === 0 && this.#listeners.has(`${address}:${port}`)) port++;
          const key = `${address}:${port}`;
          if (this.#listeners.has(key)) throw systemError("EADDRINUSE", key);

          const closings: Promise<void>[] = [];
          const listener = (client: Endpoint) => {
            const endpoint = options.zeroCopy ? server : { address, lifetime };
            const [ours, theirs] = this.#pair(endpoint, client);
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

  #pair(a: Endpoint, b: Endpoint) {
    const random = this.#random.fork();
    const wire = (from: Endpoint, to: Endpoint) =>
      new Wire(this.route(from.address, to.address), this.#scheduler, random);
    const pair = SimulatedSocket.pair(a, b, wire, random);
    this.#sockets.push(...pair);
    return pair;
  }

  /** A handshake needs the routes both ways. */
  #dial(from: Endpoint, host: string, port: number, signal: AbortSignal, accept: (socket: Socket) => Receiver) {
    const routes = [this.route(from.address, host), this.route(host, from.address)];
    return new Promise<void>((resolve, reject) => {
      signal.throwIfAborted();
      const abort = () => {
        timer.cancel();
        reject(signal.reason);
      };
      const tryAfter = (waitMs: number, retryMs: number) => {
        const tripMs =
          this.#random.magnitude(0.05, 2) + this.#random.fraction() * (routes[0].delayMs + routes[1].delayMs);
        return from.lifetime.after(waitMs + tripMs, () => {
          const isCut = routes.some((route) => route.cuts > 0);
          if (isCut && retryMs <= LAST_SYN_RETRY_MS) return void (timer = tryAfter(retryMs, 2 * retryMs));
          signal.removeEventListener("abort", abort);
          if (!isCut && this.connect(from, host, port, accept)) resolve();
          else reject(systemError(isCut ? "ETIMEDOUT" : "ECONNREFUSED", `${host}:${port}`));
        });
      };
      let timer = tryAfter(0, FIRST_SYN_RETRY_MS);
      signal.addEventListener("abort", abort, { once: true });
    });
  }
}
