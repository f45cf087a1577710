import { INT32_MAX } from "../../base/bytes.ts";
import { entryOf } from "../../base/maps.ts";
import type { Uuid } from "../../base/uuid.ts";
import type { Following, Position } from "./following.ts";

/** Under the request's field names. */
export interface SessionChanges {
  readonly sessionId: number;
  readonly sessionEpoch: number;
  readonly topics: { topicId: Uuid; partitions: Position[] }[];
  readonly forgottenTopicsData: { topicId: Uuid; partitions: number[] }[];
}

/** A follower's side of a fetch session (KIP-227): a request names only the partitions whose position has changed. */
export class FollowerSession {
  /** Those that the next request must name. */
  readonly changed = new Set<Following>();
  readonly #members = new Map<Uuid, Map<number, Following>>();
  readonly #forgotten = new Map<Uuid, Set<number>>();
  #id = 0;
  #epoch = 0;

  get isEmpty(): boolean {
    return this.#members.size === 0;
  }

  /** The member that a reply about that partition answers. */
  asked(topicId: Uuid, index: number): Following | undefined {
    const following = this.#members.get(topicId)?.get(index);
    return following?.isAsked === true ? following : undefined;
  }

  add(following: Following): void {
    const { topicId, partition } = following.partition.log.id;
    entryOf(this.#members, topicId, () => new Map()).set(partition, following);
    this.#forgotten.get(topicId)?.delete(partition);
    this.changed.add(following);
  }

  /** Has the next request name it, if it is still a member. */
  touch(following: Following): void {
    if (following.isAsked) this.changed.add(following);
  }

  remove(following: Following): void {
    const { topicId, partition } = following.partition.log.id;
    const members = this.#members.get(topicId);
    if (members?.get(partition) !== following) return;
    members.delete(partition);
    if (members.size === 0) this.#members.delete(topicId);
    entryOf(this.#forgotten, topicId, () => new Set()).add(partition);
    this.changed.delete(following);
    following.isAsked = false;
  }

  /** Makes the next request a full one, which also closes the old session. */
  reset(): void {
    this.#epoch = 0;
    for (const members of this.#members.values()) for (const following of members.values()) this.changed.add(following);
  }

  /** Call with each good reply's session id. A leader that keeps no session needs a full request every time. */
  confirm(sessionId: number): void {
    this.#id = sessionId;
    if (sessionId === 0) this.reset();
    else this.#epoch = (this.#epoch % INT32_MAX) + 1;
  }

  takeChanges(partitionMaxBytes: number): SessionChanges {
    const topics = new Map<Uuid, Position[]>();
    for (const following of this.changed) {
      following.isAsked = true;
      entryOf(topics, following.partition.log.id.topicId, () => []).push(following.position(partitionMaxBytes));
    }
    const forgotten = this.#epoch === 0 ? [] : [...this.#forgotten];
    this.changed.clear();
    this.#forgotten.clear();
    return {
      sessionId: this.#id,
      sessionEpoch: this.#epoch,
      topics: Array.from(topics, ([topicId, partitions]) => ({ topicId, partitions })),
      forgottenTopicsData: forgotten.map(([topicId, partitions]) => ({ topicId, partitions: [...partitions] })),
    };
  }
}
