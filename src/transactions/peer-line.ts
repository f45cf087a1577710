import type { Connection } from "../client/connection.ts";

/** A broker serves one such request at a time on a connection, and may hold it for a commit. */
const CONNECTIONS_PER_LINE = 4;
const ITEMS_PER_REQUEST = 1000;

/** Sends several items in one request. The results are in the same order. */
type Send<Item, Result> = (connection: Connection, items: Item[]) => Promise<readonly Result[]>;

/** Calls of one kind to one broker. Those that find every connection busy go together on the next that is free. */
export class PeerLine<Item, Result> {
  readonly #connect: (signal: AbortSignal) => Promise<Connection>;
  readonly #send: Send<Item, Result>;
  readonly #waiting: { item: Item; resolve: (result: Result) => void; reject: (error: unknown) => void }[] = [];
  readonly #idle: Connection[] = [];
  readonly #busy = new Set<Connection>();
  readonly #stop = new AbortController();
  #laneCount = 0;

  constructor(connect: (signal: AbortSignal) => Promise<Connection>, send: Send<Item, Result>) {
    this.#connect = connect;
    this.#send = send;
  }

  call(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, resolve, reject });
      if (this.#laneCount < CONNECTIONS_PER_LINE) void this.#runLane();
    });
  }

  /** Calls under way reject, and so do later ones. */
  close(): void {
    this.#stop.abort();
    for (const connection of [...this.#idle, ...this.#busy]) connection.close();
  }

  async #runLane(): Promise<void> {
    this.#laneCount++;
    // Transactions that one commit has released join in.
    await Promise.resolve();
    while (this.#waiting.length > 0) {
      const calls = this.#waiting.splice(0, ITEMS_PER_REQUEST);
      try {
        const results = await this.#ask(calls.map(({ item }) => item));
        if (results.length !== calls.length) throw new Error("The reply does not match the request.");
        calls.forEach(({ resolve }, i) => resolve(results[i]!));
      } catch (error) {
        for (const { reject } of calls) reject(error);
      }
    }
    this.#laneCount--;
  }

  async #ask(items: Item[]): Promise<readonly Result[]> {
    let connection = this.#idle.pop();
    while (connection?.isClosed === true) connection = this.#idle.pop();
    connection ??= await this.#connect(this.#stop.signal);
    if (this.#stop.signal.aborted) connection.close();
    this.#busy.add(connection);
    try {
      return await this.#send(connection, items);
    } finally {
      this.#busy.delete(connection);
      this.#idle.push(connection);
    }
  }
}
