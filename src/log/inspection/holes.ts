// Decides what takes the place of a log's bad ranges. The index of aborts and the checkpoint outlast a lost marker, and
// between them say how each transaction that was open at a bad range went on.
import {
  baseOffsetOf,
  batchSizeOf,
  isControl,
  isTransactional,
  lastOffsetOf,
  producerEpochOf,
  producerIdOf,
} from "../../protocol/records/batch.ts";
import type { Log } from "../log.ts";
import type { Abort } from "../open-transactions.ts";
import type { OpenTransaction } from "../checkpoint/saved-state.ts";
import type { Segment } from "../segment/segment.ts";
import { type BadRange, Survey } from "../damage/survey.ts";
import { withFile } from "./file-source.ts";
import { surplusOf } from "./log-check.ts";

export interface LostMarker {
  readonly producerId: number;
  readonly producerEpoch: number;
  readonly committed: boolean;
}

/** Bytes to set aside. The markers take its first offsets, in order, and an empty batch takes the rest. */
export interface Hole extends BadRange {
  readonly segment: Segment;
  readonly markers: LostMarker[];
}

/** Batches of a producer that no marker has followed yet. */
interface Run {
  readonly producerId: number;
  readonly firstOffset: number;
  producerEpoch: number;
  lastBatch: Omit<Hole, "reason" | "markers">;
  /** Those since its first batch. */
  readonly holes: Hole[];
}

/** Reads the whole log, whose indexes are rebuilt on the way if they are bad. */
export async function findHoles(log: Log): Promise<Hole[]> {
  const planner = new Planner();
  for (const [i, segment] of log.segments.entries()) {
    const { file, indexStore, vetting } = segment;
    if (file.sizeBytes === 0) continue;
    await indexStore.restore();
    const aborts = await indexStore.ask((indexes) => indexes.allAborts());
    planner.enter(segment, aborts, log.segments[i + 1]?.openAtStart ?? log.producers.transactions?.all() ?? []);
    await withFile(log.storage.host.disk, file.path, async (source) => {
      const facts = vetting.facts();
      await new Survey(source, facts).run(planner);
      const surplus = surplusOf(facts.sizeBytes, source.sizeBytes, facts.endOffset);
      if (surplus !== undefined) planner.damage(surplus);
    });
    planner.leave();
  }
  return planner.holes;
}

class Planner {
  readonly holes: Hole[] = [];
  readonly #runs = new Map<number, Run>();
  #segment!: Segment;
  #aborts: readonly Abort[] = [];
  #openAtEnd: readonly OpenTransaction[] = [];

  enter(segment: Segment, aborts: readonly Abort[], openAtEnd: readonly OpenTransaction[]): void {
    this.#segment = segment;
    this.#aborts = aborts;
    this.#openAtEnd = openAtEnd;
  }

  batch(bytes: Uint8Array, at: number, position: number): true {
    if (!isTransactional(bytes, at)) return true;
    const [producerId, producerEpoch] = [producerIdOf(bytes, at), producerEpochOf(bytes, at)];
    const fromOffset = baseOffsetOf(bytes, at);
    const run = this.#runs.get(producerId);
    if (isControl(bytes, at)) {
      const abort = run?.holes.length ? this.#aborts.find((it) => it.markerOffset === fromOffset) : undefined;
      if (abort !== undefined) commitBefore(run!, abort.firstOffset);
      this.#runs.delete(producerId);
      return true;
    }
    const places = { segment: this.#segment, fromPosition: position, toPosition: position + batchSizeOf(bytes, at) };
    const lastBatch = { ...places, fromOffset, nextOffset: lastOffsetOf(bytes, at) + 1 };
    if (run !== undefined) Object.assign(run, { producerEpoch, lastBatch });
    else this.#runs.set(producerId, { producerId, producerEpoch, firstOffset: fromOffset, lastBatch, holes: [] });
    return true;
  }

  damage(range: BadRange): void {
    const hole: Hole = { ...range, segment: this.#segment, markers: [] };
    this.holes.push(hole);
    for (const run of this.#runs.values()) run.holes.push(hole);
    // In their own order, so that none is put later than it was, inside its producer's next transaction.
    for (const abort of this.#aborts) {
      const run = this.#runs.get(abort.producerId);
      if (run === undefined || abort.markerOffset < hole.fromOffset || abort.markerOffset >= hole.nextOffset) continue;
      // An index that was rebuilt after the damage only guessed at this abort.
      if (this.#openSince(run) <= abort.firstOffset) continue;
      commitBefore(run, abort.firstOffset);
      if (abort.firstOffset < hole.fromOffset) this.#abort(run, hole);
      this.#runs.delete(run.producerId);
    }
  }

  leave(): void {
    for (const run of this.#runs.values()) {
      if (run.holes.length === 0) continue;
      const firstOffset = this.#openSince(run);
      commitBefore(run, firstOffset);
      if (run.lastBatch.fromOffset < firstOffset) this.#runs.delete(run.producerId);
      else run.holes.length = 0;
    }
  }

  /** Where the producer's transaction that is open at the segment's end began. */
  #openSince({ producerId }: Run): number {
    return this.#openAtEnd.find((it) => it.producerId === producerId)?.firstOffset ?? Infinity;
  }

  /** Doubt can abort more transactions than the hole has offsets. Such a one gives up its own last batch. */
  #abort(run: Run, hole: Hole): void {
    const marker = { producerId: run.producerId, producerEpoch: run.producerEpoch, committed: false };
    if (hasRoom(hole)) hole.markers.push(marker);
    else this.holes.push({ ...run.lastBatch, reason: "an aborted batch makes room for its marker", markers: [marker] });
  }
}

/** The producer's next transaction began at that offset, so what the run has before it was committed in a hole. */
function commitBefore({ producerId, producerEpoch, firstOffset, holes }: Run, nextFirstOffset: number): void {
  if (nextFirstOffset <= firstOffset) return;
  const hole = holes.findLast((it) => it.fromOffset < nextFirstOffset && hasRoom(it));
  hole?.markers.push({ producerId, producerEpoch, committed: true });
}

function hasRoom({ markers, fromOffset, nextOffset }: Hole): boolean {
  return markers.length < nextOffset - fromOffset;
}
