// Thousands of partitions are in a handful of situations, so a decision works each transition out once.
import { entryOf } from "../base/maps.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { Configs, MetadataImage, TopicImage } from "./image.ts";
import { type BrokerImage, type BrokerState, NO_NODES, type PartitionImage } from "./records.ts";
import { DistinctStates, isSameList } from "./runs.ts";
import { isFull, isOffline } from "./standing.ts";
import { TRANSACTION_TOPIC } from "./topic-names.ts";
import { type Circumstances, transitions, type Wish } from "./transition.ts";

/** The part of `LiveConfig` that governs elections. */
export type ElectionRules = Pick<LiveConfig, "topic">;

const UNCLEAN = "unclean.leader.election.enable";

/** Partitions in the same circumstances. */
class Kind {
  readonly circumstances: Circumstances;
  readonly #states = new DistinctStates();
  /** By the number of the state. */
  readonly #latest: { wish: Wish; next: readonly PartitionImage[] }[] = [];

  constructor(circumstances: Circumstances) {
    this.circumstances = circumstances;
  }

  transitionsOf(state: PartitionImage, wish: Wish): readonly PartitionImage[] {
    const number = this.#states.numberOf(state);
    const latest = this.#latest[number];
    if (latest !== undefined && isSameWish(latest.wish, wish)) return latest.next;
    return (this.#latest[number] = { wish, next: transitions(state, this.circumstances, wish) }).next;
  }
}

/** Sorts partitions by their topics' settings and by which of their replicas are offline or full. */
export class PartitionKinds {
  readonly #image: MetadataImage;
  readonly #rules: ElectionRules;
  readonly #brokers: readonly BrokerImage[];
  readonly #troubled: readonly BrokerImage[];
  readonly #kinds = new Map<Configs, Map<string, Kind>>();

  constructor(image: MetadataImage, rules: ElectionRules, brokers: readonly BrokerImage[]) {
    this.#image = image;
    this.#rules = rules;
    this.#brokers = brokers;
    this.#troubled = brokers.filter(({ directories }) => directories.some(({ offline, full }) => offline || full));
  }

  /** Whether all the partitions of a topic are of one kind. */
  get areUniformInTopics(): boolean {
    return this.#troubled.length === 0;
  }

  of(topic: TopicImage, partition: number): Kind {
    const offline = this.#troubledBy(isOffline, topic, partition);
    const full = this.#troubledBy(isFull, topic, partition);
    // A broker's default must not cost the outcome of a transaction.
    const isGuarded = topic.name === TRANSACTION_TOPIC && !topic.configs.has(UNCLEAN);
    const key = isGuarded || offline.length + full.length > 0 ? `${isGuarded} ${offline.join()} ${full.join()}` : "";
    return this.#kinds.get(topic.configs)?.get(key) ?? this.#add(topic.configs, key, offline, full, isGuarded);
  }

  #troubledBy(isSo: typeof isOffline, { id }: TopicImage, partition: number): readonly number[] {
    if (this.#troubled.length === 0) return NO_NODES;
    return this.#troubled.flatMap((broker) => (isSo(this.#image, broker, id, partition) ? broker.nodeId : []));
  }

  #add(configs: Configs, key: string, offline: readonly number[], full: readonly number[], isGuarded: boolean): Kind {
    const settings = this.#rules.topic(configs);
    const online = this.#brokers.filter(({ nodeId }) => !offline.includes(nodeId));
    const idsIn = (wanted: BrokerState): Set<number> =>
      new Set(online.flatMap(({ nodeId, state }) => (state === wanted ? nodeId : [])));
    const allowsUnclean = settings[UNCLEAN] && !isGuarded;
    const kind = new Kind({
      settings,
      allowsUnclean,
      offline,
      full,
      electable: idsIn("serving"),
      stopping: idsIn("stopping"),
    });
    entryOf(this.#kinds, configs, () => new Map()).set(key, kind);
    return kind;
  }
}

function isSameWish(a: Wish, b: Wish): boolean {
  return (
    a === b ||
    (a.leader === b.leader &&
      a.unclean === b.unclean &&
      a.doubted === b.doubted &&
      a.lost === b.lost &&
      a.assignment === b.assignment &&
      (a.isr === undefined || b.isr === undefined ? a.isr === b.isr : isSameList(a.isr, b.isr)))
  );
}
