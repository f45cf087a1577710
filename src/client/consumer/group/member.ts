import type { Api } from "../../../protocol/api.ts";
import type { ErrorCode } from "../../../protocol/errors.ts";
import type { Read, Shape, Written } from "../../../protocol/schema.ts";
import { check } from "../../errors.ts";
import type { ConnectionPool } from "../../pool.ts";
import { abortable } from "../../waiting.ts";
import { Bell, type Context } from "../context.ts";
import type { Ownership } from "../ownership.ts";
import type { Subscription } from "../subscription.ts";

/** A member that cannot say goodbye is dropped when its session ends, so that is not tried for long. */
const LEAVE_TIMEOUT_MS = 3000;

/** What the two group protocols share. A member runs apart from the application's loop, however slow that is. */
export abstract class Member {
  protected readonly context: Context;
  protected readonly ownership: Ownership;
  protected readonly subscription: Subscription;
  protected readonly groupId: string;
  /** A join waits at the broker, and heartbeats must wait behind nothing. */
  protected readonly pool: ConnectionPool;
  readonly #nudges = new Bell();
  #layout = "";
  /** A request that is still unanswered may have made it a member. */
  #hasAsked = false;

  constructor(context: Context, ownership: Ownership, subscription: Subscription) {
    this.context = context;
    this.ownership = ownership;
    this.subscription = subscription;
    this.groupId = context.settings.group!;
    this.pool = context.cluster.openPool();
  }

  /** Talks to the coordinator once, and acts on the answer. Returns how long to wait until the next time. */
  protected abstract step(): Promise<number>;

  protected abstract sayGoodbye(): Promise<unknown>;

  /** Ends only by throwing. */
  async run(): Promise<never> {
    const { cluster, signal } = this.context;
    for (let failures = 0; ;) {
      const nudged = this.#nudges.rung();
      let pauseMs;
      try {
        signal.throwIfAborted();
        pauseMs = await this.step();
        failures = 0;
      } catch (error) {
        await this.context.backOff(error, ++failures);
        continue;
      }
      if (pauseMs === 0) continue;
      const timer = cluster.host.clock.after(pauseMs, () => this.nudge());
      await abortable(nudged, signal).finally(() => timer.cancel());
    }
  }

  /** Acts at once if the topics or their partitions have changed. */
  noteRefresh(): void {
    const { subscription } = this;
    const layout = [...subscription.topics, ...subscription.others]
      .map((topic) => `${topic} ${subscription.countOf(topic)}`)
      .join();
    if (layout !== this.#layout) this.nudge();
    this.#layout = layout;
  }

  /** Cuts the wait for the next step short. */
  protected nudge(): void {
    this.#nudges.ring();
  }

  /** For after the consumer has ended. */
  async leave(): Promise<void> {
    const { cluster, identity } = this.context;
    const patience = new AbortController();
    const timer = cluster.host.clock.after(LEAVE_TIMEOUT_MS, () => patience.abort());
    if (this.#hasAsked && identity.memberId !== "")
      await cluster.retry(() => this.sayGoodbye(), { signal: patience.signal }).catch(() => {});
    timer.cancel();
    this.pool.close();
  }

  close(): void {
    this.pool.close();
  }

  /** Throws the response's error, unless it is among those `expected`. */
  protected ask<Q extends Shape, R extends Shape>(
    api: Api<Q, R>,
    body: Written<Q>,
    options: { timeoutMs: number; expected?: readonly ErrorCode[]; pool?: ConnectionPool },
  ): Promise<Read<R>> {
    const { timeoutMs, expected = [], pool = this.pool } = options;
    return this.context.cluster.coordinators.with(
      "group",
      this.groupId,
      async (connection) => {
        this.#hasAsked = true;
        const response = await connection.call(api, body, { timeoutMs });
        const { error, errorMessage } = response as unknown as { error: ErrorCode; errorMessage?: string | null };
        this.context.hasGotThrough = true;
        if (!expected.includes(error)) check(error, `${api.name} failed in group ${this.groupId}`, errorMessage);
        return response;
      },
      pool,
    );
  }

  protected loseAll(): void {
    this.ownership.drop([...this.context.assignment]);
  }
}
