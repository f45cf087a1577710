import { entryOf, tally } from "../base/maps.ts";
import type { Uuid } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { Configs, MetadataImage, TopicImage } from "./image.ts";
import { type BrokerImage, type Decision, type MetadataRecord, NO_NODES, type PartitionImage } from "./records.ts";
import { DistinctStates } from "./runs.ts";
import { hasOfflineDirectory, isOffline } from "./standing.ts";
import { Tally } from "./tally.ts";
import { TRANSACTION_TOPIC } from "./topic-names.ts";
import { type Circumstances, transitions, type Wish } from "./transition.ts";

/** The part of `LiveConfig` that governs elections. */
export type ElectionRules = Pick<LiveConfig, "topic">;

/** Partitions in the same circumstances. Those in the same state too have the same transitions, worked out once. */
interface Kind {
  readonly circumstances: Circumstances;
  readonly states: DistinctStates;
  readonly transitions: PartitionImage[][];
}

const UNCLEAN = "unclean.leader.election.enable";
const NO_WISH: Wish = {};

/** Gathers one decision's changes to brokers and partitions. A partition takes one transition at most. */
export class PartitionChanges {
  readonly #image: MetadataImage;
  readonly #rules: ElectionRules;
  readonly #changedBrokers: readonly BrokerImage[];
  readonly #brokers: readonly BrokerImage[];
  readonly #troubled: readonly BrokerImage[];
  readonly #kinds = new Map<Configs, Map<string, Kind>>();
  readonly #runs = new Map<Uuid, { first: number; count: number; state: PartitionImage }[]>();
  readonly #claimed = new Map<Uuid, Map<number, PartitionImage>>();
  /** How many leaderships each broker has been given where there was a choice. */
  readonly #dealt = new Map<number, number>();
  readonly #tally = new Tally();

  /** `changedBrokers` are stored with the changes, which are decided as if they already were. */
  constructor(image: MetadataImage, rules: ElectionRules, changedBrokers: readonly BrokerImage[] = []) {
    this.#image = image;
    this.#rules = rules;
    this.#changedBrokers = changedBrokers;
    const all = [...image.brokers.values(), ...changedBrokers];
    this.#brokers = [...new Map(all.map((broker) => [broker.nodeId, broker])).values()];
    this.#troubled = this.#brokers.filter(hasOfflineDirectory);
  }

  /** As they will be. */
  get brokers(): readonly BrokerImage[] {
    return this.#brokers;
  }

  circumstancesOf(topic: TopicImage, partition: number): Circumstances {
    return this.#kindOf(topic, partition).circumstances;
  }

  /** Takes every partition of the topics through a transition. Call it once at most. */
  sweep(
    topics: Iterable<TopicImage>,
    wishFor: (state: PartitionImage, circumstances: Circumstances) => Wish | undefined = () => NO_WISH,
  ): this {
    for (const topic of topics) {
      const common = this.#troubled.length === 0 ? this.#kindOf(topic, 0) : undefined;
      const claimed = this.#claimed.get(topic.id);
      for (let partition = 0; partition < topic.partitions.length; partition++) {
        if (claimed?.has(partition)) continue;
        const state = topic.partitions[partition]!;
        const kind = common ?? this.#kindOf(topic, partition);
        const number = kind.states.numberOf(state);
        if (number === kind.transitions.length) {
          const wish = wishFor(state, kind.circumstances);
          kind.transitions.push(wish === undefined ? [] : transitions(state, kind.circumstances, wish));
        }
        this.#take(topic, partition, kind.transitions[number]!);
      }
    }
    return this;
  }

  /** Whether `change` has been called for the partition. */
  has(topic: TopicImage, partition: number): boolean {
    return this.#claimed.get(topic.id)?.has(partition) === true;
  }

  /** Takes one partition through a transition, before any sweep, unless that is done. Returns the state that it will have. */
  change(topic: TopicImage, partition: number, wish: Wish): PartitionImage {
    const state = topic.partitions[partition]!;
    return entryOf(
      entryOf(this.#claimed, topic.id, () => new Map()),
      partition,
      () => this.#take(topic, partition, transitions(state, this.circumstancesOf(topic, partition), wish)) ?? state,
    );
  }

  decision(): Decision<Tally> {
    const records = this.#changedBrokers.map((broker): MetadataRecord => ({ type: "broker", broker }));
    for (const [topicId, runs] of this.#runs) {
      records.push({ type: "partitions", topicId, runs: runs.sort((a, b) => a.first - b.first) });
    }
    return { records, result: this.#tally };
  }

  /** Where several could lead, they take turns, so that a dead broker's load spreads over the survivors. */
  #take(topic: TopicImage, partition: number, choices: readonly PartitionImage[]): PartitionImage | undefined {
    let state = choices[0];
    if (state === undefined) return undefined;
    if (choices.length > 1) {
      for (const choice of choices) if (this.#dealtTo(choice) < this.#dealtTo(state)) state = choice;
      tally(this.#dealt, state.leader, 1);
    }
    this.#tally.note(topic.name, partition, topic.partitions[partition]!, state);
    const runs = entryOf(this.#runs, topic.id, () => []);
    const last = runs.at(-1);
    if (last?.state === state && last.first + last.count === partition) last.count++;
    else runs.push({ first: partition, count: 1, state });
    return state;
  }

  #dealtTo({ leader }: PartitionImage): number {
    return this.#dealt.get(leader) ?? 0;
  }

  #kindOf(topic: TopicImage, partition: number): Kind {
    const offline =
      this.#troubled.length === 0
        ? NO_NODES
        : this.#troubled.filter((broker) => isOffline(this.#image, broker, topic.id, partition)).map(idOf);
    // A broker's default must not cost the outcome of a transaction.
    const isGuarded = topic.name === TRANSACTION_TOPIC && !topic.configs.has(UNCLEAN);
    const kinds = entryOf(this.#kinds, topic.configs, () => new Map());
    return entryOf(kinds, isGuarded ? `guarded ${offline.join()}` : offline.join(), () => {
      const settings = this.#rules.topic(topic.configs);
      const inState = (state: BrokerImage["state"]): Set<number> =>
        new Set(this.#brokers.filter((broker) => broker.state === state && !offline.includes(broker.nodeId)).map(idOf));
      const allowsUnclean = settings[UNCLEAN] && !isGuarded;
      const circumstances = {
        settings,
        allowsUnclean,
        offline,
        electable: inState("serving"),
        stopping: inState("stopping"),
      };
      return { circumstances, states: new DistinctStates(), transitions: [] };
    });
  }
}

function idOf({ nodeId }: BrokerImage): number {
  return nodeId;
}
