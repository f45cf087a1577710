import { entryOf, tally } from "../base/maps.ts";
import type { Uuid } from "../base/uuid.ts";
import type { MetadataImage, TopicImage } from "./image.ts";
import { type ElectionRules, PartitionKinds } from "./partition-kinds.ts";
import type { BrokerImage, Decision, MetadataRecord, PartitionImage, PartitionRun } from "./records.ts";
import { Tally } from "./tally.ts";
import type { Circumstances, Wish } from "./transition.ts";

export type { ElectionRules };

type Run = { -readonly [Field in keyof PartitionRun]: PartitionRun[Field] };

const NO_WISH: Wish = {};

/** Gathers one decision's changes to brokers and partitions. A partition takes one transition at most. */
export class PartitionChanges {
  /** As they will be. */
  readonly brokers: readonly BrokerImage[];
  readonly #changedBrokers: readonly BrokerImage[];
  readonly #kinds: PartitionKinds;
  readonly #runs = new Map<Uuid, Run[]>();
  /** The partitions that `change` has been called for, and their next states. */
  readonly #claimed = new Map<Uuid, Map<number, PartitionImage>>();
  /** How many leaderships each broker has been given where there was a choice. */
  readonly #dealt = new Map<number, number>();
  readonly #tally = new Tally();

  /** `changedBrokers` are stored with the changes, which are decided as if they already were. */
  constructor(image: MetadataImage, rules: ElectionRules, changedBrokers: readonly BrokerImage[] = []) {
    this.#changedBrokers = changedBrokers;
    const all = [...image.brokers.values(), ...changedBrokers];
    this.brokers = [...new Map(all.map((broker) => [broker.nodeId, broker])).values()];
    this.#kinds = new PartitionKinds(image, rules, this.brokers);
  }

  circumstancesOf(topic: TopicImage, partition: number): Circumstances {
    return this.#kinds.of(topic, partition).circumstances;
  }

  /** Takes the topics' partitions through a transition each, but for those that `change` has taken. */
  sweep(
    topics: Iterable<TopicImage>,
    wishFor: (state: PartitionImage, circumstances: Circumstances) => Wish = () => NO_WISH,
  ): this {
    for (const topic of topics) {
      const { partitions } = topic;
      const claimed = this.#claimed.get(topic.id);
      const isUniform = claimed === undefined && this.#kinds.areUniformInTopics;
      for (let first = 0, end = 1; first < partitions.length; first = end++) {
        if (claimed?.has(first)) continue;
        const state = partitions[first]!;
        const kind = this.#kinds.of(topic, first);
        const wish = wishFor(state, kind.circumstances);
        const choices = kind.transitionsOf(state, wish);
        if (isUniform && choices.length <= 1) while (partitions[end] === state) end++;
        this.#take(topic, first, end - first, choices, wish);
      }
    }
    return this;
  }

  /** Whether `change` has been called for the partition. */
  has(topic: TopicImage, partition: number): boolean {
    return this.#claimed.get(topic.id)?.has(partition) === true;
  }

  /** Takes one partition through a transition, unless that is done. Returns the state that it will have. */
  change(topic: TopicImage, partition: number, wish: Wish): PartitionImage {
    const claimed = entryOf(this.#claimed, topic.id, () => new Map());
    let next = claimed.get(partition);
    if (next === undefined) {
      const state = topic.partitions[partition]!;
      const choices = this.#kinds.of(topic, partition).transitionsOf(state, wish);
      next = this.#take(topic, partition, 1, choices, wish) ?? state;
      claimed.set(partition, next);
    }
    return next;
  }

  decision(): Decision<Tally> {
    const records = this.#changedBrokers.map((broker): MetadataRecord => ({ type: "broker", broker }));
    for (const [topicId, runs] of this.#runs) {
      records.push({ type: "partitions", topicId, runs: runs.length > 1 ? runs.sort(byFirst) : runs });
    }
    return { records, result: this.#tally };
  }

  #take(
    topic: TopicImage,
    first: number,
    count: number,
    choices: readonly PartitionImage[],
    wish: Wish,
  ): PartitionImage | undefined {
    const state = choices.length > 1 ? this.#deal(choices) : choices[0];
    if (state === undefined) return undefined;
    this.#tally.note(topic, { first, count, state }, wish);
    const runs = this.#runs.get(topic.id);
    const last = runs?.at(-1);
    if (runs === undefined) this.#runs.set(topic.id, [{ first, count, state }]);
    else if (last?.state === state && last.first + last.count === first) last.count += count;
    else runs.push({ first, count, state });
    return state;
  }

  /** Where several could lead, they take turns, so that a dead broker's load spreads over the survivors. */
  #deal(choices: readonly PartitionImage[]): PartitionImage {
    const dealt = this.#dealt;
    const chosen = choices.reduce((a, b) => ((dealt.get(b.leader) ?? 0) < (dealt.get(a.leader) ?? 0) ? b : a));
    tally(dealt, chosen.leader, 1);
    return chosen;
  }
}

function byFirst(a: Run, b: Run): number {
  return a.first - b.first;
}
