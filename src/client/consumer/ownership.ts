import { Slots } from "../../base/concurrency.ts";
import type { Uuid } from "../../base/uuid.ts";
import { diagnostic } from "../diagnostics.ts";
import { isRetriable } from "../errors.ts";
import type { Commits } from "./commits.ts";
import type { Context } from "./context.ts";
import type { Delivery } from "./delivery.ts";
import type { Subscription } from "./subscription.ts";
import { Track, UNKNOWN } from "./track.ts";
import type { Start, TopicPartition } from "./types.ts";

const assigned = diagnostic("tailrace:consumer:assign");
const revoked = diagnostic("tailrace:consumer:revoke");

export type Share = TopicPartition & { readonly from?: Start; readonly topicId?: Uuid };

/** Takes partitions on and gives them up. The application hears of each change in order, and one at a time. */
export class Ownership {
  readonly #context: Context;
  readonly #delivery: Delivery;
  readonly #commits: Commits;
  readonly #subscription: Subscription;
  readonly #turn = new Slots(1);
  /** Those that the application has been told it has. */
  readonly #announced = new Set<Track>();

  constructor(context: Context, delivery: Delivery, commits: Commits, subscription: Subscription) {
    this.#context = context;
    this.#delivery = delivery;
    this.#commits = commits;
    this.#subscription = subscription;
  }

  /** They are assigned at once, and read once the application has heard. One that was only released goes on as it was. */
  take(shares: readonly Share[]): void {
    const context = this.#context;
    const { assignment, settings, changes } = context;
    const tracks = shares.map((share) => assignment.get(share) ?? this.#add(share));
    this.#delivery.isAssigned = true;
    changes.ring();
    const announce = async (): Promise<void> => {
      const fresh = tracks.filter((track) => assignment.has(track) && !this.#announced.has(track));
      if (fresh.length === 0 || context.isClosing) return;
      for (const track of fresh) this.#announced.add(track);
      assigned.publish({ ...this.#event, partitions: placesOf(fresh) });
      await settings.onAssigned?.(placesOf(fresh));
      for (const track of fresh) track.isHeld = !assignment.has(track);
      changes.ring();
    };
    context.spawn(this.#turn.run(announce));
  }

  /**
   * Stops reading them, lets the handler finish, and commits. They stay assigned. The group does not wait for ever, so
   * a handler that takes too long is left to itself, and whoever gets its partition reads that record again.
   */
  release(tracks: readonly Track[]): Promise<void> {
    const { settings, cluster } = this.#context;
    return this.#turn.run(async () => {
      tracks.forEach(hold);
      const { releases } = this.#delivery;
      let isOverdue = false;
      const timer = cluster.host.clock.after(settings.rebalanceTimeoutMs / 2, () => {
        isOverdue = true;
        releases.ring();
      });
      const isInUse = (track: Track): boolean => track === this.#delivery.held && this.#context.assignment.has(track);
      while (!isOverdue && !this.#context.isClosing && tracks.some(isInUse)) await releases.rung();
      timer.cancel();
      await this.#revoke(tracks, false);
      if (!settings.autoCommit) return;
      await this.#commits.commitFinished(settings.rebalanceTimeoutMs / 4).catch((error: unknown) => {
        if (!isRetriable(error)) throw error;
        cluster.noteRetry(error, 1);
      });
    });
  }

  /** For those that were released, or that somebody else may have had. */
  drop(tracks: readonly Track[]): void {
    const { assignment, changes } = this.#context;
    for (const track of tracks) {
      hold(track);
      if (assignment.has(track)) assignment.remove(track);
    }
    this.#delivery.releases.ring();
    changes.ring();
    this.#context.spawn(this.#turn.run(() => this.#revoke(tracks, true)));
  }

  /** It waits neither for the handler nor for another callback, since either may be what is closing the consumer. */
  async close(): Promise<void> {
    const { assignment, settings } = this.#context;
    this.#delivery.releases.ring();
    try {
      await this.#revoke([...assignment], false);
    } finally {
      if (settings.autoCommit) await this.#commits.commitFinished();
    }
  }

  get #event(): { clientId: string; group: string | undefined } {
    return { clientId: this.#context.cluster.settings.clientId, group: this.#context.settings.group };
  }

  #add(share: Share): Track {
    const { settings, assignment } = this.#context;
    const start = share.from ?? settings.from;
    // All that is in a partition which was made after the consumer started has come after the end that it asked for.
    const isRemade = this.#subscription.isRemade(share.topic);
    const isAllNew = isRemade || (start === "end" && this.#subscription.isNew(share));
    const track = new Track(share, isAllNew ? "beginning" : start);
    if (isRemade) track.recordsEnd = 0;
    if (share.topicId !== undefined) track.topicId = share.topicId;
    if (settings.group !== undefined) track.target = "committed";
    if (settings.stopAtEnd) track.stopOffset = UNKNOWN;
    assignment.add(track);
    return track;
  }

  async #revoke(tracks: readonly Track[], isLost: boolean): Promise<void> {
    const known = tracks.filter(
      (track) => (isLost || this.#context.assignment.has(track)) && this.#announced.delete(track),
    );
    if (known.length === 0) return;
    revoked.publish({ ...this.#event, partitions: placesOf(known), isLost });
    await this.#context.settings.onRevoked?.(placesOf(known), { isLost });
  }
}

function hold(track: Track): void {
  track.isHeld = true;
  track.dropFetched();
}

function placesOf(tracks: readonly Track[]): TopicPartition[] {
  return tracks.map(({ topic, partition }) => ({ topic, partition }));
}
