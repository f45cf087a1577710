import type { Cluster } from "../cluster.ts";
import { hasCode } from "../errors.ts";
import { Commits } from "./commits.ts";
import { closedError, Context } from "./context.ts";
import { Delivery } from "./delivery.ts";
import { nameOf } from "./errors.ts";
import { Fetcher } from "./fetcher.ts";
import { ClassicMember } from "./group/classic.ts";
import type { Member } from "./group/member.ts";
import { ModernMember } from "./group/modern.ts";
import { Locator } from "./locator.ts";
import { type ConsumerSettings, isMember } from "./options.ts";
import { Ownership } from "./ownership.ts";
import { Prefetched } from "./prefetched.ts";
import { Subscription } from "./subscription.ts";

/** Wires a consumer's parts together, starts them at first need, and ends them in order. */
export class Engine {
  readonly context: Context;
  readonly commits: Commits;
  readonly delivery: Delivery;
  readonly #prefetched: Prefetched;
  readonly #subscription: Subscription;
  readonly #ownership: Ownership;
  readonly #withdraw: () => void;
  #fetcher: Fetcher | undefined;
  #member: Member | undefined;
  #closing: Promise<void> | undefined;
  #hasUntoldFailure = false;

  constructor(cluster: Cluster, settings: ConsumerSettings) {
    const context = (this.context = new Context(cluster, settings, (error) => this.#fail(error)));
    this.commits = new Commits(context);
    this.#prefetched = new Prefetched(settings.prefetchBytes, () => context.changes.ring());
    this.delivery = new Delivery(context, this.#prefetched);
    this.#subscription = new Subscription(context);
    this.#ownership = new Ownership(context, this.delivery, this.commits, this.#subscription);
    this.#withdraw = cluster.adopt(this);
  }

  /** Throws if the consumer has ended, or is about to. */
  start(): void {
    const { context } = this;
    this.delivery.throwFailure?.();
    if (context.isClosing) throw closedError();
    if (this.#fetcher !== undefined) return;
    this.#fetcher = new Fetcher(context, this.#prefetched);
    const locator = new Locator(context, this.commits);
    context.watch(() => {
      locator.look();
      if (context.settings.stopAtEnd) this.#prefetched.arrivals.ring();
    });
    this.commits.start();
    context.spawn(this.#run());
  }

  async close(): Promise<void> {
    await (this.#closing ??= this.#close()).finally(this.#withdraw);
    if (this.#hasUntoldFailure) this.delivery.throwFailure!();
  }

  async #run(): Promise<void> {
    const { context } = this;
    const { settings } = context;
    await this.#subscription.load();
    if (context.isClosing) return;
    const isFixed = settings.partitions !== undefined || settings.stopAtEnd;
    const onRefresh = (): void => {
      if (isMember(settings)) this.#member?.noteRefresh();
      else if (!isFixed) this.#takeAll();
    };
    context.spawn(this.#subscription.follow(onRefresh));
    if (isMember(settings)) await this.#join();
    else this.#ownership.take(settings.partitions ?? this.#subscription.partitions);
  }

  #takeAll(): void {
    const all = this.#subscription.partitions;
    const names = new Set(all.map(nameOf));
    this.#ownership.drop([...this.context.assignment].filter((track) => !names.has(nameOf(track))));
    this.#ownership.take(all);
  }

  async #join(): Promise<never> {
    const { context } = this;
    const { protocol } = context.settings;
    if (protocol !== "classic") {
      const modern = (this.#member = new ModernMember(context, this.#ownership, this.#subscription));
      try {
        await modern.run();
      } catch (error) {
        // The broker lacks the protocol or has it turned off, or the group is a classic one that it will not convert.
        const isUnavailable = hasCode(error, "BROKER_TOO_OLD", "UNSUPPORTED_VERSION", "GROUP_ID_NOT_FOUND");
        if (!isUnavailable || protocol === "consumer" || modern.hasJoined || context.isClosing) throw error;
        modern.close();
        context.identity.memberId = "";
      }
    }
    return (this.#member = new ClassicMember(context, this.#ownership, this.#subscription)).run();
  }

  /** It gives its partitions up at once, so that other members get them. The loop throws the error, or else a close. */
  #fail(error: unknown): void {
    const closing = (this.#closing = this.#close().catch(() => {}));
    this.#hasUntoldFailure = true;
    this.delivery.throwFailure = () => {
      this.#hasUntoldFailure = false;
      void closing.then(this.#withdraw);
      throw error;
    };
  }

  async #close(): Promise<void> {
    const { context } = this;
    context.isClosing = true;
    context.changes.ring();
    this.delivery.interrupt();
    this.commits.stop();
    this.#fetcher?.close();
    try {
      // The callback may call `close`, which must find this one under way.
      await Promise.resolve();
      await this.#ownership.close();
    } finally {
      context.end();
      this.#ownership.drop([...context.assignment]);
      this.#prefetched.clear();
      await this.#member?.leave();
    }
  }
}
