import { entryOf, tally } from "../../base/maps.ts";
import type { Uuid } from "../../base/uuid.ts";
import { type Held, NOTHING } from "../partitions.ts";
import type { Holdings } from "../records.ts";

/**
 * Which partitions a group's members hold. It catches up only when asked, and only with the topics that differ: each
 * change of holdings is drafted, undone and applied again, and most leave nearly all topics as they were.
 */
export class Holders {
  readonly #holdings: ReadonlyMap<string, Holdings>;
  readonly #counted = new Map<string, Holdings>();
  readonly #changed = new Set<string>();
  readonly #counts = new Map<Uuid, Map<number, number>>();

  constructor(holdings: ReadonlyMap<string, Holdings>) {
    this.#holdings = holdings;
  }

  /** Call after each change of the member's holdings. */
  note(memberId: string): void {
    if (this.#holdings.size === 0) {
      for (const kept of [this.#counted, this.#changed, this.#counts]) kept.clear();
    } else if (this.#holdings.get(memberId) === this.#counted.get(memberId)) this.#changed.delete(memberId);
    else this.#changed.add(memberId);
  }

  has(topicId: Uuid, index: number): boolean {
    if (this.#changed.size > 0) this.#catchUp();
    return this.#counts.get(topicId)?.has(index) ?? false;
  }

  #catchUp(): void {
    for (const memberId of this.#changed) {
      const [before, now] = [this.#counted.get(memberId), this.#holdings.get(memberId)];
      for (const part of ["assigned", "revoking"] as const) {
        this.#count(now?.[part], before?.[part], 1);
        this.#count(before?.[part], now?.[part], -1);
      }
      if (now === undefined) this.#counted.delete(memberId);
      else this.#counted.set(memberId, now);
    }
    this.#changed.clear();
  }

  #count(held: Held = NOTHING, unless: Held = NOTHING, change: 1 | -1): void {
    held.forEach((byIndex, topicId) => {
      if (unless.get(topicId) === byIndex) return;
      const counts = entryOf(this.#counts, topicId, () => new Map());
      for (const index of byIndex.keys()) tally(counts, index, change);
      if (counts.size === 0) this.#counts.delete(topicId);
    });
  }
}
