import { ZERO_UUID } from "../../base/uuid.ts";
import { Errors } from "../../protocol/errors.ts";
import { READ_COMMITTED } from "../../protocol/messages/fetch.ts";
import type { Cluster } from "../cluster.ts";
import { hasCode, isRetriable, TailraceError } from "../errors.ts";
import type { Leader } from "../metadata.ts";
import { backoffMs, sleep } from "../waiting.ts";
import { Assignment } from "./assignment.ts";
import { nameOf } from "./errors.ts";
import type { ConsumerSettings } from "./options.ts";
import { type Track, UNKNOWN } from "./track.ts";

/** A broker may be behind the others. With the pauses between them, these take over a second. */
const LOOKUPS_UNTIL_GONE = 6;

/** Wakes those who wait for something to change. They look for themselves at what did. */
export class Bell {
  #next: Promise<void> | undefined;
  #resolve: (() => void) | undefined;

  rung(): Promise<void> {
    return (this.#next ??= new Promise((resolve) => (this.#resolve = resolve)));
  }

  ring(): void {
    this.#resolve?.();
    this.#next = this.#resolve = undefined;
  }
}

/** Who a consumer is to its group. One that assigns its own partitions stays as it starts. */
export interface Identity {
  memberId: string;
  /** Or the member's epoch. */
  generation: number;
}

/** What the parts of one consumer share. */
export class Context {
  readonly cluster: Cluster;
  readonly settings: ConsumerSettings;
  readonly assignment = new Assignment();
  readonly identity: Identity = { memberId: "", generation: -1 };
  /** Rung when a track is added, removed, moved, paused or freed, and when the consumer begins to close. */
  readonly changes = new Bell();
  readonly fail: (error: unknown) => void;
  isClosing = false;
  /** Whether it has had an answer from a partition's leader or from its group. */
  hasGotThrough = false;
  readonly #ended = new AbortController();
  #firstFailureMs: number | undefined;

  constructor(cluster: Cluster, settings: ConsumerSettings, onFailure: (error: unknown) => void) {
    this.cluster = cluster;
    this.settings = settings;
    this.fail = (error) => (this.isClosing ? undefined : onFailure(error));
  }

  /** Aborts once nothing more is to be committed. */
  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  get isolationLevel(): number {
    return this.settings.isolation === "committed" ? READ_COMMITTED : 0;
  }

  end(): void {
    this.#ended.abort(closedError());
  }

  /** Runs in the background. If it throws, the consumer ends with that error. */
  spawn(task: Promise<unknown>): void {
    task.catch(this.fail);
  }

  /** Runs `look` now, and after each change, until the consumer closes. */
  watch(look: () => void): void {
    const run = async (): Promise<void> => {
      while (!this.isClosing) {
        const changed = this.changes.rung();
        look();
        await changed;
      }
    };
    this.spawn(run());
  }

  /**
   * Pauses after a failure, or throws it if trying again is of no use. A consumer outlasts any outage, but one that
   * has never got through is more likely set up wrongly, and gives up after `retryTimeoutMs`.
   */
  async backOff(error: unknown, failures: number): Promise<void> {
    if (!isRetriable(error) || this.signal.aborted) throw error;
    const { host, settings } = this.cluster;
    if (!this.hasGotThrough && hasCode(error, "CONNECTION_FAILED", "ADVERTISED_ADDRESS_UNREACHABLE")) {
      const nowMs = host.clock.elapsedMs();
      if (nowMs - (this.#firstFailureMs ??= nowMs) >= settings.retryTimeoutMs) throw error;
    }
    this.cluster.noteRetry(error, failures);
    await sleep(host.clock, backoffMs(host, failures), this.signal);
  }

  /** Keeps the tracks out of use for a while after a failure, and has their leaders looked up meanwhile. */
  rest(tracks: readonly Track[], error: unknown): void {
    let failures = Infinity;
    for (const track of tracks) {
      track.isResting = true;
      track.follower = undefined;
      failures = Math.min(failures, ++track.failures);
    }
    const run = async (): Promise<void> => {
      const refreshed = this.cluster.refresh(tracks.map(({ topic }) => topic));
      await Promise.all([this.backOff(error, failures), refreshed.catch((cause) => this.backOff(cause, failures))]);
      if (this.settings.stopAtEnd) for (const track of tracks) this.#refuseIfGone(track);
      for (const track of tracks) track.isResting = false;
      this.changes.ring();
    };
    if (tracks.length > 0) this.spawn(run());
  }

  /** Its end would never be reached. */
  #refuseIfGone(track: Track): void {
    const layout = this.cluster.metadata.topic(track.topic);
    const isAbsent =
      layout?.error === Errors.UNKNOWN_TOPIC_OR_PARTITION ||
      (layout?.error === Errors.NONE && track.partition >= layout.leaders.length);
    track.absences = isAbsent ? track.absences + 1 : 0;
    if (track.absences < LOOKUPS_UNTIL_GONE) return;
    const message = `${nameOf(track)} was deleted before it had been read to its end.`;
    throw new TailraceError("UNKNOWN_TOPIC_OR_PARTITION", message, { retriable: false });
  }

  /** Undefined if none is known. A track whose topic turns out to have been made anew is sent to its beginning. */
  leaderOf(track: Track): Leader | undefined {
    const layout = this.cluster.metadata.topic(track.topic);
    if (layout !== undefined && layout.id !== track.topicId && layout.id !== ZERO_UUID) {
      if (track.topicId !== ZERO_UUID) {
        track.seek((track.start = "beginning"));
        track.committedOffset = UNKNOWN;
        track.recordsEnd = 0;
        if (this.settings.stopAtEnd) track.stopOffset = UNKNOWN;
        this.changes.ring();
      }
      track.topicId = layout.id;
    }
    const leader = layout?.leaders[track.partition];
    return leader !== undefined && leader.leaderId >= 0 ? leader : undefined;
  }
}

export function closedError(): TailraceError {
  return new TailraceError("CLOSED", "The consumer is closed.");
}
