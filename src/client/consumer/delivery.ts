import { type Clock, yieldTurn } from "../../base/clock.ts";
import { diagnostic } from "../diagnostics.ts";
import { abortError, TailraceError } from "../errors.ts";
import { onAbort } from "../waiting.ts";
import { Bell, type Context } from "./context.ts";
import type { Piece } from "./piece.ts";
import { Fault, type Prefetched } from "./prefetched.ts";
import type { AnyRecord } from "./record-reader.ts";
import type { Track } from "./track.ts";
import type { ConsumerBatch } from "./types.ts";

const reset = diagnostic("tailrace:consumer:reset");

/** A loop that never waits would keep heartbeats and fetches from running, so it is made to after this long. */
const SLICE_MS = 4;
/** Reading the clock costs a tenth of a record, so a handler that has just been quick gets a few records untimed. */
const QUICK_MS = 0.02;
const UNTIMED_RECORDS = 7;
const NO_RECORDS: readonly AnyRecord[] = [];
const DONE: IteratorReturnResult<undefined> = Object.freeze({ done: true, value: undefined });

type AnyBatch = ConsumerBatch<unknown, unknown>;

/**
 * Hands records to one loop at a time. What was handed out is finished when the loop asks for more. A loop that is
 * left gives no sign of whether that was by `break` or by an exception, so what it held is handed out again.
 */
export class Delivery {
  /** The track whose records the application is working on. */
  held: Track | undefined;
  /** Rung when `held` is let go, other than for the next record of a track that is in use. */
  readonly releases = new Bell();
  /** Whether the first partitions have been assigned. */
  isAssigned = false;
  /** Set once the consumer has failed. */
  throwFailure: (() => never) | undefined;
  readonly #context: Context;
  readonly #prefetched: Prefetched;
  readonly #clock: Clock;
  #hasLoop = false;
  /** Counts the loops that have ended. */
  #loops = 0;
  #isStopped = false;
  /** Decoded from the first prefetched piece, whose stamp this is. */
  #records = NO_RECORDS;
  #index = 0;
  #stamp = 0;
  #sliceEndMs = 0;
  #timedAtMs = 0;
  #untimedRecords = 0;

  constructor(context: Context, prefetched: Prefetched) {
    this.#context = context;
    this.#prefetched = prefetched;
    this.#clock = context.cluster.host.clock;
  }

  records(signal: AbortSignal | undefined, start: () => void): AsyncIterableIterator<AnyRecord> {
    const handOut = (track: Track): AnyRecord => this.#handOut(track, this.#records[this.#index++]!);
    return this.#iterate(signal, start, handOut, () => {
      const track = this.held;
      if (track?.stamp !== this.#stamp || this.#index === this.#records.length) return undefined;
      if (--this.#untimedRecords < 0 && !this.#hasTime()) return undefined;
      track.finished.copy(track.delivered);
      return Promise.resolve({ done: false, value: handOut(track) });
    });
  }

  batches(signal: AbortSignal | undefined, start: () => void): AsyncIterableIterator<AnyBatch> {
    const handOut = (track: Track, { highWatermark }: Piece): AnyBatch => {
      const records = this.#records.slice(this.#index);
      this.#index = this.#records.length;
      this.#handOut(track, records.at(-1)!);
      return { topic: track.topic, partition: track.partition, records, highWatermark };
    };
    return this.#iterate(signal, start, handOut, () => undefined);
  }

  /** Ends the loop that is running when it next asks, or else the next loop. */
  stop(): void {
    this.#isStopped = true;
    this.interrupt();
  }

  /** Makes the loop look at why it might have to end. */
  interrupt(): void {
    this.#sliceEndMs = -Infinity;
    this.#untimedRecords = 0;
    this.#prefetched.arrivals.ring();
  }

  #iterate<T>(
    signal: AbortSignal | undefined,
    start: () => void,
    handOut: (track: Track, piece: Piece) => T,
    atOnce: () => Promise<IteratorResult<T>> | undefined,
  ): AsyncIterableIterator<T> {
    let state: "new" | "idle" | "waiting" | "over" = "new";
    let unwatch: (() => void) | undefined;
    const isOver = (): boolean => state === "over";
    const end = (): void => {
      if (state === "idle" || state === "waiting") this.#leave();
      state = "over";
      unwatch?.();
    };
    const step = async (): Promise<IteratorResult<T>> => {
      if (state === "over") return DONE;
      if (state === "waiting" || (state === "new" && this.#hasLoop)) {
        throw new TailraceError("INVALID_STATE", "A consumer serves one loop at a time, and one step of it at a time.");
      }
      if (state === "new") {
        start();
        this.#hasLoop = true;
        if (signal?.aborted === false) unwatch = onAbort(signal, () => this.interrupt());
      }
      state = "waiting";
      this.#finishHeld();
      try {
        for (;;) {
          if (isOver()) return DONE;
          this.throwFailure?.();
          if (signal?.aborted) throw abortError(signal);
          const found = this.#isStopped || this.#context.isClosing ? undefined : this.#advance();
          if (found === undefined) return (end(), DONE);
          if (found instanceof Promise) await found;
          else if (found !== "again") {
            state = "idle";
            return { done: false, value: handOut(found.track, found) };
          }
        }
      } catch (error) {
        end();
        throw error;
      }
    };
    return {
      next: () => (state === "idle" ? atOnce() : undefined) ?? step(),
      return: () => (end(), Promise.resolve(DONE)),
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  /** One step towards a piece with decoded records to hand out. Undefined at the end, under `stopAtEnd`. */
  #advance(): Piece | Promise<void> | "again" | undefined {
    this.#untimedRecords = 0;
    if (this.#clock.elapsedMs() >= this.#sliceEndMs) return this.#resumeAfter(yieldTurn(this.#clock));
    const item = this.#prefetched.first;
    if (item === undefined) {
      const { settings, assignment } = this.#context;
      if (settings.stopAtEnd && this.isAssigned && [...assignment].every((track) => track.isAtStop)) return undefined;
      return this.#resumeAfter(this.#prefetched.arrivals.rung());
    }
    const { track } = item;
    if (item.stamp !== track.stamp) this.#dropFirst();
    else if (item instanceof Fault) this.#mend(item);
    else if (this.#index < this.#records.length) return item;
    else if (item.obstacle !== undefined) return this.#pass(item, item.obstacle);
    else if (item.isSpent) {
      if (item.reached.offset > track.delivered.offset) track.delivered.copy(item.reached);
      track.finished.copy(track.delivered);
      this.#dropFirst();
    } else {
      this.#records = item.take();
      this.#index = 0;
      this.#stamp = item.stamp;
    }
    return "again";
  }

  #hasTime(): boolean {
    const nowMs = this.#clock.elapsedMs();
    const hasTime = nowMs < this.#sliceEndMs;
    this.#untimedRecords = hasTime && nowMs - this.#timedAtMs < QUICK_MS ? UNTIMED_RECORDS : 0;
    this.#timedAtMs = nowMs;
    return hasTime;
  }

  async #resumeAfter(pause: Promise<void>): Promise<void> {
    await pause;
    this.#sliceEndMs = this.#clock.elapsedMs() + SLICE_MS;
  }

  #dropFirst(): void {
    this.#records = NO_RECORDS;
    this.#index = 0;
    this.#prefetched.dropFirst();
  }

  #handOut(track: Track, last: AnyRecord): AnyRecord {
    this.held = track;
    track.delivered.set(last.offset + 1, last.leaderEpoch);
    if (last.offset >= track.recordsEnd) track.recordsEnd = last.offset + 1;
    return last;
  }

  #finishHeld(): void {
    this.held?.finished.copy(this.held.delivered);
    this.held = undefined;
    this.releases.ring();
  }

  /** Takes back what the loop held and had not finished. */
  #leave(): void {
    const track = this.held;
    if (track !== undefined && track.finished.offset < track.delivered.offset) {
      track.delivered.copy(track.finished);
      this.#index = this.#records.findIndex(({ offset }) => offset >= track.finished.offset);
      if (this.#index < 0 || track.stamp !== this.#stamp) this.#refetch(track);
    }
    this.#finishHeld();
    this.#hasLoop = this.#isStopped = false;
    this.#loops++;
    this.interrupt();
  }

  #refetch(track: Track): void {
    track.dropFetched();
    this.#context.changes.ring();
  }

  async #pass(piece: Piece, { error, record }: NonNullable<Piece["obstacle"]>): Promise<void> {
    const { onBadRecord } = this.#context.settings;
    if (record === undefined || onBadRecord === undefined) {
      this.#refetch(piece.track);
      throw error;
    }
    piece.obstacle = undefined;
    this.#records = NO_RECORDS;
    this.#index = 0;
    this.#handOut(piece.track, record);
    const loops = this.#loops;
    await onBadRecord(record, error);
    if (loops === this.#loops) this.#finishHeld();
  }

  #mend({ track, error, divergence }: Fault): void {
    const { settings, cluster } = this.#context;
    this.#refetch(track);
    if (settings.outOfRange === "throw" || (error.code !== "OFFSET_OUT_OF_RANGE" && !divergence)) throw error;
    // The logs may part earlier still, which the next fetch shows.
    if (divergence) track.moveTo(Math.min(divergence.endOffset, error.offset), divergence.epoch);
    else track.seek(settings.outOfRange);
    reset.publish({ clientId: cluster.settings.clientId, error });
  }
}
