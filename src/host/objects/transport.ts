import type { Agent, IncomingMessage, request } from "node:http";
import { expectLanding, type Landing, tapSockets } from "./landing.ts";

export interface Patience {
  readonly connectMs: number;
  /** With no byte sent or received. */
  readonly stallMs: number;
}

export interface Exchange {
  readonly method: string;
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly body: Buffer | undefined;
  readonly landing?: Landing;
  /** For the whole exchange, so that a trickle ends too. */
  readonly deadlineMs: number;
  readonly signal: AbortSignal;
}

/** S3 closes a connection that has been idle for about 20 s. We go first, so that no request meets the close. */
const IDLE_MS = 15_000;

/** HTTP over connections that are kept. */
export class Transport {
  readonly #schemes = new Map<string, Promise<{ request: typeof request; agent: Agent }>>();
  readonly #patience: Patience;
  readonly #authorities: Buffer | undefined;

  constructor(patience: Patience, authorities: Buffer | undefined) {
    this.#patience = patience;
    this.#authorities = authorities;
  }

  /** `take` must read the reply to its end, or the connection is dropped. Once this settles, `body` is free again. */
  async send<T>(exchange: Exchange, take: (reply: IncomingMessage) => Promise<T>): Promise<T> {
    const { method, url, headers, body, landing, deadlineMs, signal } = exchange;
    const { connectMs, stallMs } = this.#patience;
    const { request, agent } = await this.#scheme(url.slice(0, url.indexOf(":")));
    signal.throwIfAborted();
    const outgoing = request(url, { method, headers, agent, timeout: connectMs });
    if (landing !== undefined) outgoing.on("socket", (socket) => expectLanding(socket, landing));
    let reason: Error | undefined;
    const end = (why: string): void => void outgoing.destroy((reason ??= new Error(why)));
    const abort = (): void => end("aborted");
    const deadline = setTimeout(end, deadlineMs, "too slow");
    signal.addEventListener("abort", abort);
    // This takes the place of the first timeout once the socket has connected.
    outgoing.setTimeout(stallMs, () => end("timed out"));
    let reply: IncomingMessage | undefined;
    try {
      reply = await new Promise<IncomingMessage>((resolve, reject) => {
        outgoing.on("response", resolve).on("error", reject).end(body);
      });
      return await take(reply);
    } catch (error) {
      throw reason ?? error;
    } finally {
      clearTimeout(deadline);
      signal.removeEventListener("abort", abort);
      if (!reply?.readableEnded || !outgoing.writableFinished) outgoing.destroy();
    }
  }

  close(): void {
    for (const scheme of this.#schemes.values()) void scheme.then(({ agent }) => agent.destroy());
  }

  /** Node's modules are loaded here, as a bundle would load those imported above at every start. */
  #scheme(name: string): Promise<{ request: typeof request; agent: Agent }> {
    let scheme = this.#schemes.get(name);
    if (scheme === undefined) {
      const options = { keepAlive: true, maxFreeSockets: 64, timeout: IDLE_MS, ca: this.#authorities };
      scheme = (name === "http" ? import("node:http") : import("node:https")).then(({ request, Agent }) => ({
        request,
        agent: tapSockets(new Agent(options)),
      }));
      this.#schemes.set(name, scheme);
    }
    return scheme;
  }
}
