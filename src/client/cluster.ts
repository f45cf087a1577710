import type { Api } from "../protocol/api.ts";
import { Errors } from "../protocol/errors.ts";
import { Metadata } from "../protocol/messages/metadata.ts";
import type { Read, Shape, Written } from "../protocol/schema.ts";
import type { Connection } from "./connection.ts";
import { Coordinators } from "./coordinators.ts";
import { diagnostic } from "./diagnostics.ts";
import { abortError, check, isRetriable, TailraceError } from "./errors.ts";
import { MetadataCache, type MetadataResponse, type TopicLayout } from "./metadata.ts";
import { ConnectionPool, type PoolOptions } from "./pool.ts";
import { type ClientHost, type ClientSettings, lookupTimeoutOf } from "./settings.ts";
import { abortable, backoffMs, sleep } from "./waiting.ts";

const retried = diagnostic("tailrace:retry");

export interface RetryOptions {
  readonly signal?: AbortSignal;
  /** By default, the client's `retryTimeoutMs`. */
  readonly timeoutMs?: number;
}

/** A producer or a consumer. */
export interface Member {
  close(): Promise<void>;
}

interface Round {
  readonly names: Set<string>;
  readonly done: Promise<unknown>;
}

/** What a client's producers, consumers and admin share: where things are, and the means to ask and ask again. */
export class Cluster {
  readonly host: ClientHost;
  readonly settings: ClientSettings;
  readonly metadata: MetadataCache;
  readonly coordinators: Coordinators = new Coordinators(this);
  /** For calls that are answered promptly. Whatever waits at the broker, or sends in bulk, opens a pool of its own. */
  readonly connections: ConnectionPool;
  readonly #members = new Set<Member>();
  readonly #ended = new AbortController();
  /** The next refreshes, which still take names; the key says whether they create topics. */
  readonly #nextRounds = new Map<boolean, Round>();
  #lastRound: Promise<unknown> = Promise.resolve();
  #wasFruitless = false;
  #closing: Promise<void> | undefined;

  constructor(host: ClientHost, settings: ClientSettings) {
    this.host = host;
    this.settings = settings;
    this.metadata = new MetadataCache(settings.clientId);
    this.connections = this.openPool();
  }

  /** Its owner closes it. */
  openPool(options?: PoolOptions): ConnectionPool {
    return new ConnectionPool(this.host, this.settings, this.metadata, options);
  }

  /** Has the member closed with the client. Returns the way to withdraw. */
  adopt(member: Member): () => void {
    if (this.#closing) throw new TailraceError("CLOSED", "The client is closed.");
    this.#members.add(member);
    return () => void this.#members.delete(member);
  }

  /** One attempt, at that broker or at any. */
  async call<Q extends Shape, R extends Shape>(
    nodeId: number | "any",
    api: Api<Q, R>,
    body: Written<Q>,
    options: { minVersion?: number; maxVersion?: number; timeoutMs?: number } = {},
  ): Promise<Read<R>> {
    const connection = await this.connectionTo(nodeId);
    const version = connection.requireVersion(api, options.minVersion, options.maxVersion);
    return connection.call(api, body, { version, timeoutMs: options.timeoutMs ?? this.settings.requestTimeoutMs });
  }

  /** One attempt. A broker that is unknown, or out of reach, may have moved: it is looked up for the next. */
  async connectionTo(nodeId: number | "any", pool = this.connections): Promise<Connection> {
    if (nodeId === "any") return pool.any();
    if (!this.metadata.brokers.has(nodeId)) await this.refresh([]);
    try {
      return await pool.get(nodeId);
    } catch (error) {
      if (isRetriable(error)) this.refresh([]).catch(() => {});
      throw error;
    }
  }

  /** Runs `attempt` until it throws no retriable error. When time runs out, it throws the last one. */
  async retry<T>(attempt: (failures: number) => Promise<T>, options: RetryOptions = {}): Promise<T> {
    const { signal, timeoutMs = this.settings.retryTimeoutMs } = options;
    const { clock } = this.host;
    const deadlineMs = clock.elapsedMs() + timeoutMs;
    for (let failures = 0; ;) {
      for (const each of [signal, this.#ended.signal]) if (each?.aborted) throw abortError(each);
      try {
        return await abortable(attempt(failures), signal);
      } catch (error) {
        const leftMs = deadlineMs - clock.elapsedMs();
        if (!isRetriable(error) || leftMs <= 0) throw error;
        this.noteRetry(error, ++failures);
        await sleep(clock, Math.min(leftMs, backoffMs(this.host, failures)), signal, this.#ended.signal);
      }
    }
  }

  noteRetry(error: TailraceError, attempt: number): void {
    retried.publish({ clientId: this.settings.clientId, error, attempt });
  }

  /** One attempt to learn the brokers and those topics anew. Calls share a request, which is sent after they are made. */
  async refresh(names: Iterable<string>, { create = false } = {}): Promise<void> {
    let round = this.#nextRounds.get(create);
    if (round === undefined) {
      const done = this.#lastRound.then(() => {
        this.#nextRounds.delete(create);
        return this.describe([...round!.names], { create });
      });
      this.#nextRounds.set(create, (round = { names: new Set(), done }));
      this.#lastRound = done.catch(() => {});
    }
    for (const name of names) round.names.add(name);
    await round.done;
  }

  /** One Metadata request, for those topics or for all. The cache learns from it. */
  async describe(names: readonly string[] | null, { create = false } = {}): Promise<MetadataResponse> {
    const body = { topics: names && names.map((name) => ({ name })), allowAutoTopicCreation: create };
    const { response, connection } = await this.connections.lookUp(Metadata, body, this.#wasFruitless);
    if (response.error !== Errors.NONE) connection.close();
    check(response.error, "The cluster could not be described");
    if (response.brokers.length === 0) {
      this.#wasFruitless = true;
      throw new TailraceError("BROKER_NOT_AVAILABLE", "The cluster has no live broker yet.");
    }
    const isNews = this.metadata.apply(response, connection.address, this.host.clock.elapsedMs());
    this.#wasFruitless = !isNews && response.topics.length > 0;
    return response;
  }

  get lookupTimeoutMs(): number {
    return lookupTimeoutOf(this.settings);
  }

  /** One attempt: the topic from the cache, or from a broker if it is old or `isStale`. Throws the topic's error. */
  async topic(name: string, { create = false, isStale = false } = {}): Promise<TopicLayout> {
    const cached = this.metadata.topic(name);
    if (isStale || cached?.error !== Errors.NONE || this.isOld(cached)) await this.refresh([name], { create });
    const layout = this.metadata.topic(name);
    check(layout?.error ?? Errors.UNKNOWN_TOPIC_OR_PARTITION, `Topic ${name} cannot be used`);
    return layout!;
  }

  isOld(layout: TopicLayout): boolean {
    return this.host.clock.elapsedMs() - layout.learntAtMs > this.settings.metadataMaxAgeMs;
  }

  /** Closes every member, whatever happens to the others, and then throws the first failure. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    const results = await Promise.allSettled([...this.#members].map((member) => member.close()));
    this.#ended.abort(new TailraceError("CLOSED", "The client is closed."));
    this.connections.close();
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }
}
