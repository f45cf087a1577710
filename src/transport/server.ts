import { type Clock, every, type Timer } from "../base/clock.ts";
import type { Host } from "../base/host.ts";
import type { Logger } from "../base/logger.ts";
import type { Listener, Network, Socket, SocketOptions } from "../base/network.ts";
import type { Turn } from "../base/turn.ts";
import { type AdmissionConfig, Admissions } from "./admissions.ts";
import { Connection, type ConnectionHost } from "./connection.ts";
import type { Place, Routes } from "./exchange.ts";
import type { OpenGate } from "./gate.ts";
import { MAX_HOGGING_MS, MAX_UNSENT_BYTES } from "./limits.ts";
import { Meters } from "./meters.ts";
import { SlabPool } from "./slab-pool.ts";
import type { Throttler } from "./throttler.ts";

const SWEEP_MS = 1000;
/** How long a stopping server waits for replies that are on their way. */
const DRAIN_MS = 1000;

/** Under Kafka's names. They are read again at each use, since some can change. */
export type ServerConfig = AdmissionConfig & {
  readonly broker: {
    readonly "socket.request.max.bytes": number;
    readonly "queued.max.request.bytes": number;
    readonly "connections.max.idle.ms": number;
  };
};

/** When a connection's activity count last changed, and how long it has since kept others waiting for memory. */
interface Seen {
  activity: number;
  atMs: number;
  hoggedMs: number;
  /** What it counts against. One from within the process counts against nothing. */
  readonly place: Place | undefined;
}

/** A broker's listeners and connections. */
export class Server implements ConnectionHost {
  readonly clock: Clock;
  readonly logger: Logger;
  readonly turn: Turn;
  readonly pool: SlabPool;
  readonly maxRequestBytes: number;
  readonly meters = new Meters();
  routes: Routes | undefined;
  throttler: Throttler | undefined;
  /** Set before `listen`, where a listener asks for SASL. */
  openGate: OpenGate | undefined;
  readonly #network: Network;
  readonly #config: ServerConfig;
  readonly #admissions: Admissions;
  readonly #listeners: Listener[] = [];
  readonly #connections = new Map<Connection, Seen>();
  readonly #sweeps: Timer;

  constructor(host: Host, turn: Turn, config: ServerConfig) {
    this.clock = host.clock;
    this.logger = host.logger;
    this.turn = turn;
    this.pool = new SlabPool(turn, config.broker["queued.max.request.bytes"]);
    this.maxRequestBytes = config.broker["socket.request.max.bytes"];
    this.#network = host.network;
    this.#config = config;
    this.#admissions = new Admissions(config);
    this.#sweeps = every(host.clock, SWEEP_MS, () => this.#sweep());
  }

  /** Returns the port. Clients can connect at once, and their requests wait for `serve`. */
  async listen(name: string, host: string, port: number, options: SocketOptions): Promise<number> {
    const listener = await this.#network.listen(host, port, options, (socket) => this.#accept(socket, name));
    this.#listeners.push(listener);
    return listener.port;
  }

  /** Serves a socket that is within this process, as that principal's. */
  readonly attach = (socket: Socket, listenerName: string, principal: string): Connection =>
    this.#accept(socket, listenerName, principal);

  serve(routes: Routes): void {
    this.routes = routes;
    for (const connection of this.#connections.keys()) connection.proceed();
  }

  connections(): Iterable<Connection> {
    return this.#connections.keys();
  }

  /** How many connections each limit has turned away. */
  get refusals(): ReadonlyMap<string, number> {
    return this.#admissions.refusals;
  }

  forget(connection: Connection): void {
    const place = this.#connections.get(connection)?.place;
    if (place !== undefined) this.#admissions.release(place);
    this.#connections.delete(connection);
  }

  /** Starts no more requests, gives those under way a moment to be answered, and closes every connection. */
  async close(): Promise<void> {
    this.routes = undefined;
    this.#sweeps.cancel();
    const closed = Promise.all(this.#listeners.map((listener) => listener.close()));
    for (const connection of this.#connections.keys()) connection.finish();
    const deadline = this.clock.after(DRAIN_MS, () => {
      for (const connection of this.#connections.keys()) connection.close();
    });
    await closed;
    deadline.cancel();
  }

  #accept(socket: Socket, listenerName: string, principal?: string): Connection {
    const connection = new Connection(this, socket, listenerName, principal);
    const place = principal === undefined ? { listenerName, remoteHost: socket.remoteHost } : undefined;
    if (place !== undefined && !this.#admissions.admit(place, this.throttler)) {
      connection.close();
      return connection;
    }
    if (place !== undefined && this.#admissions.isOverfull) this.#closeQuietest();
    this.#connections.set(connection, { activity: 0, atMs: this.clock.elapsedMs(), hoggedMs: 0, place });
    return connection;
  }

  #closeQuietest(): void {
    let quietest: Connection | undefined;
    let sinceMs = Infinity;
    for (const [connection, { place, atMs }] of this.#connections) {
      if (place === undefined || atMs >= sinceMs || this.#admissions.isProtected(place.listenerName)) continue;
      quietest = connection;
      sinceMs = atMs;
    }
    if (quietest === undefined) return;
    this.forget(quietest);
    quietest.close();
  }

  #sweep(): void {
    const nowMs = this.clock.elapsedMs();
    const maxIdleMs = this.#config.broker["connections.max.idle.ms"];
    let isQuiet = true;
    let unsentBytes = 0;
    for (const [connection, seen] of this.#connections) {
      if (connection.activity !== seen.activity) isQuiet = false;
      if (connection.activity !== seen.activity || connection.isBeingServed) {
        seen.activity = connection.activity;
        seen.atMs = nowMs;
      }
      unsentBytes += connection.unsentBytes;
      const quietMs = nowMs - seen.atMs;
      const hogs = quietMs > 0 && this.pool.hasWaiters && connection.holdsMemoryUnused;
      seen.hoggedMs = hogs ? seen.hoggedMs + SWEEP_MS : 0;
      if (seen.hoggedMs >= MAX_HOGGING_MS || (maxIdleMs >= 0 && quietMs > maxIdleMs)) connection.close();
    }
    if (unsentBytes > MAX_UNSENT_BYTES) this.#dropReaders(unsentBytes - MAX_UNSENT_BYTES, nowMs);
    if (isQuiet) this.pool.trim();
    this.#admissions.report(this.logger);
  }

  /** A reply that was begun since the last sweep is given until the next. */
  #dropReaders(excessBytes: number, nowMs: number): void {
    const stalled = [...this.#connections]
      .filter(([connection, { atMs }]) => connection.unsentBytes > 0 && atMs < nowMs)
      .sort(([, a], [, b]) => a.atMs - b.atMs);
    let leftBytes = excessBytes;
    for (const [connection] of stalled) {
      if (leftBytes <= 0) break;
      leftBytes -= connection.unsentBytes;
      connection.hangUp("it does not read its replies, and memory is short");
      connection.close();
    }
  }
}
