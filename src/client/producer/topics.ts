import type { Timer } from "../../base/clock.ts";
import { Errors } from "../../protocol/errors.ts";
import type { Cluster } from "../cluster.ts";
import { brokerError, TailraceError } from "../errors.ts";
import { backoffMs } from "../waiting.ts";
import type { ProducerSettings } from "./options.ts";
import { Topic } from "./topic.ts";

/** Look-ups in a row slow down only to this pace, since it adds to the time that a failover takes. */
const MAX_GAP_FAILURES = 4;
const QUIET_MS = 1000;

/** A producer's topics, and the look-ups that keep their layouts fresh. */
export class Topics {
  readonly #cluster: Cluster;
  readonly #settings: ProducerSettings;
  readonly #onLookup: () => void;
  readonly #byName = new Map<string, Topic>();
  readonly #wanted = new Set<Topic>();
  #last: Topic | undefined;
  #isAsking = false;
  #timer: Timer | undefined;
  #streak = 0;
  #answeredAtMs = -Infinity;

  constructor(cluster: Cluster, settings: ProducerSettings, onLookup: () => void) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.#onLookup = onLookup;
  }

  get(name: string): Topic {
    if (this.#last?.name === name) return this.#last;
    let topic = this.#byName.get(name);
    if (topic === undefined) {
      topic = new Topic(name, this.#settings.batchBytes, this.#cluster.host.randomBytes(3).readUIntBE(0, 3));
      this.#byName.set(name, topic);
    }
    return (this.#last = topic);
  }

  /** Only a topic that was never found can go: any other has sequence numbers to keep. */
  dropIfUnknown(topic: Topic): void {
    if (topic.layout !== undefined) return;
    this.#byName.delete(topic.name);
    this.#cluster.metadata.forget(topic.name);
    this.#last = undefined;
  }

  /** Has the topic looked up soon. */
  want(name: string): void {
    this.#wanted.add(this.get(name));
    if (this.#isAsking || this.#timer !== undefined) return;
    const { host } = this.#cluster;
    const sinceMs = host.clock.elapsedMs() - this.#answeredAtMs;
    if (sinceMs > QUIET_MS) this.#streak = 0;
    const gapMs = this.#streak === 0 ? 0 : backoffMs(host, Math.min(this.#streak, MAX_GAP_FAILURES)) - sinceMs;
    // One that is due takes no timer: a quick acknowledgement would cancel it, each time, and the layout stay old.
    if (gapMs <= 0) void this.#ask();
    else this.#timer = host.clock.after(gapMs, () => void this.#ask());
  }

  /** With nothing to send, a look-up must not keep the process alive. */
  rest(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
    this.#wanted.clear();
  }

  async #ask(): Promise<void> {
    const { clock } = this.#cluster.host;
    this.#timer = undefined;
    this.#isAsking = true;
    const first = [...this.#wanted];
    // The sender's round goes on, and names more.
    await Promise.resolve();
    const topics = [...new Set([...first, ...this.#wanted])];
    const askedAtMs = clock.elapsedMs();
    let isRepeat = false;
    try {
      await this.#cluster.refresh(
        topics.map(({ name }) => name),
        { create: this.#settings.createTopics },
      );
      for (const topic of topics) {
        isRepeat ||= topic.askedAtMs >= 0;
        this.#learn(topic, askedAtMs);
      }
    } catch (error) {
      isRepeat = true;
      for (const topic of topics) topic.lookupError = error as TailraceError;
    }
    if (isRepeat) this.#streak++;
    this.#answeredAtMs = clock.elapsedMs();
    this.#isAsking = false;
    // Whoever still lacks something asks again.
    for (const topic of topics) this.#wanted.delete(topic);
    for (const { name } of this.#wanted) this.want(name);
    this.#onLookup();
  }

  #learn(topic: Topic, askedAtMs: number): void {
    const layout = this.#cluster.metadata.topic(topic.name);
    const error = layout?.error || (layout?.leaders.length ? Errors.NONE : Errors.UNKNOWN_TOPIC_OR_PARTITION);
    topic.askedAtMs = askedAtMs;
    topic.lookupError = error === Errors.NONE ? undefined : brokerError(error, `Topic ${topic.name} cannot be written`);
    if (error === Errors.NONE) topic.layout = layout;
  }
}
