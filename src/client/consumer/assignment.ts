import { entryOf } from "../../base/maps.ts";
import { nameOf } from "./errors.ts";
import type { Track } from "./track.ts";
import type { TopicPartition } from "./types.ts";

/** The partitions that a consumer has, and which partitions are paused, whether it has them or not. */
export class Assignment implements Iterable<Track> {
  readonly #tracks = new Map<string, Track>();
  #pausesAll = false;
  readonly #exceptions = new Set<string>();

  [Symbol.iterator](): Iterator<Track> {
    return this.#tracks.values();
  }

  get(where: TopicPartition): Track | undefined {
    return this.#tracks.get(nameOf(where));
  }

  /** False for a track that was given up, even if its partition has come back since. */
  has(track: Track): boolean {
    return this.get(track) === track;
  }

  add(track: Track): void {
    this.#tracks.set(nameOf(track), track);
    this.#applyPause(track);
  }

  remove(track: Track): void {
    this.#tracks.delete(nameOf(track));
  }

  setPaused(isPaused: boolean, partitions: readonly TopicPartition[] | undefined): void {
    if (partitions === undefined) {
      this.#pausesAll = isPaused;
      this.#exceptions.clear();
    }
    for (const where of partitions ?? this) {
      if (isPaused === this.#pausesAll) this.#exceptions.delete(nameOf(where));
      else this.#exceptions.add(nameOf(where));
      const track = this.get(where);
      if (track !== undefined) this.#applyPause(track);
    }
  }

  /** What a paused partition had fetched would take up the room of the others. */
  #applyPause(track: Track): void {
    track.isPaused = this.#pausesAll !== this.#exceptions.has(nameOf(track));
    if (track.isPaused) track.dropFetched();
  }
}

/** As requests list partitions: under their topics, each of which is described by its first. */
export function byTopic<Item extends { readonly topic: string }>(items: Iterable<Item>): [Item, ...Item[]][] {
  const topics = new Map<string, Item[]>();
  for (const item of items) entryOf(topics, item.topic, () => []).push(item);
  return [...topics.values()] as [Item, ...Item[]][];
}
