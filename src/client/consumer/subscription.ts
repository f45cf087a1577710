import { entryOf } from "../../base/maps.ts";
import { type Uuid, ZERO_UUID } from "../../base/uuid.ts";
import { Errors } from "../../protocol/errors.ts";
import { brokerError, TailraceError } from "../errors.ts";
import { sleep } from "../waiting.ts";
import type { Context } from "./context.ts";
import { nameOf } from "./errors.ts";
import type { TopicPartition } from "./types.ts";

const MISSING_TOPIC_INTERVAL_MS = 500;
/** A broker may be behind the others, so a topic is gone only if so many answers in a row lack it. */
const ANSWERS_UNTIL_GONE = 3;
/** For a partition that has to be there, and that may just have been made. */
const ARRIVAL_MS = 1000;

/** Which topics a consumer reads. It keeps what the client knows of them fresh. */
export class Subscription {
  /** Sorted. */
  topics: readonly string[];
  /** Those of other members, whose partitions the leader of a classic group must follow too. */
  others: readonly string[] = [];
  readonly #context: Context;
  /** For each topic that has matched the pattern, how many answers have lacked it since. */
  readonly #absences = new Map<string, number>();
  #firstCounts = new Map<string, number>();
  readonly #firstIds = new Map<string, Uuid>();

  constructor(context: Context) {
    this.#context = context;
    const { topics, partitions } = context.settings;
    this.topics = topics instanceof RegExp ? [] : [...new Set(topics ?? partitions!.map(({ topic }) => topic))].sort();
  }

  /** All the partitions of its topics. */
  get partitions(): TopicPartition[] {
    return this.topics.flatMap((topic) =>
      Array.from({ length: this.countOf(topic) }, (_, partition) => ({ topic, partition })),
    );
  }

  countOf(topic: string): number {
    return this.#context.cluster.metadata.topic(topic)?.leaders.length ?? 0;
  }

  /** Whether it was made after the consumer started. */
  isNew({ topic, partition }: TopicPartition): boolean {
    return partition >= (this.#firstCounts.get(topic) ?? 0);
  }

  /** Whether the name now belongs to another topic than when it was first asked about. */
  isRemade(topic: string): boolean {
    const id = this.#context.cluster.metadata.topic(topic)?.id ?? ZERO_UUID;
    return id !== ZERO_UUID && id !== entryOf(this.#firstIds, topic, () => id);
  }

  async load(): Promise<void> {
    const { cluster, signal } = this.#context;
    await cluster.retry(() => this.refresh(), { signal });
    const insist = async (failures: number): Promise<void> => {
      if (failures > 0) await this.refresh();
      this.#refuseMissing();
    };
    await cluster.retry(insist, { signal, timeoutMs: ARRIVAL_MS });
    this.#firstCounts = new Map(this.topics.map((topic) => [topic, this.countOf(topic)]));
    for (const topic of this.topics) this.isRemade(topic);
  }

  /** Calls `onRefresh` after each look, until the consumer ends. */
  async follow(onRefresh: () => void): Promise<void> {
    const { cluster, settings, signal, changes } = this.#context;
    for (let failures = 0; ;) {
      const isWaiting = this.topics.some((topic) => this.countOf(topic) === 0);
      const pauseMs = Math.min(settings.discoveryIntervalMs, isWaiting ? MISSING_TOPIC_INTERVAL_MS : Infinity);
      await sleep(cluster.host.clock, pauseMs, signal);
      try {
        await this.refresh();
        failures = 0;
      } catch (error) {
        await this.#context.backOff(error, ++failures);
      }
      onRefresh();
      changes.ring();
    }
  }

  /** One attempt. */
  async refresh(): Promise<void> {
    const { cluster, settings } = this.#context;
    if (settings.topics instanceof RegExp) return this.#match(settings.topics);
    await cluster.refresh([...this.topics, ...this.others]);
    for (const topic of this.topics) {
      const error = cluster.metadata.topic(topic)?.error ?? Errors.NONE;
      if (error === Errors.NONE) continue;
      const refusal = brokerError(error, `Topic ${topic} cannot be read`);
      if (!refusal.retriable) throw refusal;
      cluster.noteRetry(refusal, 1);
    }
  }

  async #match(pattern: RegExp): Promise<void> {
    const { topics } = await this.#context.cluster.describe(null);
    for (const [name, absences] of this.#absences) {
      if (absences + 1 < ANSWERS_UNTIL_GONE) this.#absences.set(name, absences + 1);
      else this.#absences.delete(name);
    }
    for (const { name, isInternal } of topics) {
      // Unlike `test`, this keeps no state in a pattern with the global flag.
      if (name !== null && !isInternal && name.search(pattern) >= 0) this.#absences.set(name, 0);
    }
    this.topics = [...this.#absences.keys()].sort();
  }

  #refuseMissing(): void {
    const { partitions, stopAtEnd } = this.#context.settings;
    const needed = partitions ?? (stopAtEnd ? this.topics.map((topic) => ({ topic, partition: 0 })) : []);
    const missing = needed.find(({ topic, partition }) => partition >= this.countOf(topic));
    if (missing === undefined) return;
    const what = this.countOf(missing.topic) === 0 ? `topic ${missing.topic}` : `partition ${nameOf(missing)}`;
    throw new TailraceError("UNKNOWN_TOPIC_OR_PARTITION", `There is no ${what}.`);
  }
}
