import { INT32_MAX } from "../../base/bytes.ts";
import { entryOf } from "../../base/maps.ts";
import { type Uuid, ZERO_UUID } from "../../base/uuid.ts";
import type { Fetch } from "../../protocol/messages/fetch.ts";
import type { Written } from "../../protocol/schema.ts";
import type { Track } from "./track.ts";

const FIRST_VERSION_BY_ID = 13;

/** One partition of a fetch, as it stood when the request was made, under the request's field names. */
export interface Wanted {
  readonly track: Track;
  readonly stamp: number;
  readonly topicId: Uuid;
  readonly partition: number;
  readonly currentLeaderEpoch: number;
  readonly fetchOffset: number;
  readonly lastFetchedEpoch: number;
  readonly partitionMaxBytes: number;
}

interface Held {
  readonly wanted: Wanted;
  /** The last request that wanted it. */
  round: number;
}

const newPartitions = (): Map<number, Held> => new Map();

type SessionFields = Pick<
  Written<typeof Fetch.request.shape>,
  "sessionId" | "sessionEpoch" | "topics" | "forgottenTopicsData"
>;

/** What one broker remembers of our fetches, so that each need only say what has changed (KIP-227). */
export class FetchSession {
  id = 0;
  /** 0 asks for a new session, in place of the one with `id`. */
  #epoch = 0;
  #isById = false;
  #round = 0;
  /** By topic id, or by name where the version has no ids. */
  readonly #held = new Map<string, Map<number, Held>>();

  static maxVersion(wanted: readonly Wanted[]): number | undefined {
    return wanted.some(({ topicId }) => topicId === ZERO_UUID) ? FIRST_VERSION_BY_ID - 1 : undefined;
  }

  /** Must be followed by `accept` or `reset`. */
  request(wanted: readonly Wanted[], version: number): SessionFields {
    const isById = version >= FIRST_VERSION_BY_ID;
    if (isById !== this.#isById) this.reset();
    this.#isById = isById;
    if (this.#epoch === 0) this.#held.clear();
    const round = ++this.#round;
    const changed = new Map<string, Wanted[]>();
    // A broker fills a response in the order asked. In a session it rotates that order itself.
    const first = this.#epoch === 0 ? round - 1 : 0;
    for (let index = 0; index < wanted.length; index++) {
      const each = wanted[(first + index) % wanted.length]!;
      const key = isById ? each.topicId : each.track.topic;
      const partitions = entryOf(this.#held, key, newPartitions);
      const old = partitions.get(each.partition);
      if (old !== undefined && !differ(old.wanted, each)) old.round = round;
      else {
        partitions.set(each.partition, { wanted: each, round });
        entryOf(changed, key, () => []).push(each);
      }
    }
    const named = (key: string): { topic: string } | { topicId: Uuid } => (isById ? { topicId: key } : { topic: key });
    return {
      sessionId: this.id,
      sessionEpoch: this.#epoch,
      topics: Array.from(changed, ([key, partitions]) => ({ ...named(key), partitions })),
      forgottenTopicsData: Array.from(this.#forgetOthers(), ([key, partitions]) => ({ ...named(key), partitions })),
    };
  }

  /** Those that this round did not ask for. */
  #forgetOthers(): Map<string, number[]> {
    const forgotten = new Map<string, number[]>();
    for (const [key, partitions] of this.#held) {
      for (const held of partitions.values()) {
        if (held.round === this.#round) continue;
        partitions.delete(held.wanted.partition);
        entryOf(forgotten, key, () => []).push(held.wanted.partition);
      }
      if (partitions.size === 0) this.#held.delete(key);
    }
    return forgotten;
  }

  /** What was asked of a partition that the response names. */
  wantedOf(topic: { readonly topic: string; readonly topicId: Uuid }, partition: number): Wanted | undefined {
    return this.#held.get(this.#isById ? topic.topicId : topic.topic)?.get(partition)?.wanted;
  }

  /** An id of 0 means that the broker keeps no session for us. */
  accept(sessionId: number): void {
    this.id = sessionId;
    this.#epoch = sessionId === 0 ? 0 : (this.#epoch % INT32_MAX) + 1;
  }

  reset(): void {
    this.#epoch = 0;
  }
}

/** A track that was rewound is named again even at the same offset, so that the broker answers for it anew. */
function differ(a: Wanted, b: Wanted): boolean {
  return (
    a.track !== b.track ||
    a.stamp !== b.stamp ||
    a.fetchOffset !== b.fetchOffset ||
    a.lastFetchedEpoch !== b.lastFetchedEpoch ||
    a.currentLeaderEpoch !== b.currentLeaderEpoch
  );
}
