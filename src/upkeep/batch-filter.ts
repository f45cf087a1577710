// What compaction does with a batch of the stretch that it has mapped, or an earlier one:
//
//   Found                                             Done
//   a record with a later one of its key              removed
//   an aborted record, or one with no key             removed
//   a tombstone                                       given a horizon, and removed once that has passed
//   a marker                                          likewise, from when no batch of its transaction is left
//   an anchor, or the last batch of all               kept for its header, if need be with no records
import { view } from "../base/bytes.ts";
import type { TopicSettings } from "../config/topic-settings.ts";
import {
  baseOffsetOf,
  isControl,
  isTransactional,
  lastOffsetOf,
  producerIdOf,
  recordCountOf,
} from "../protocol/records/batch.ts";
import type { Anchors } from "./anchors.ts";
import type { KeyMap } from "./key-map.ts";
import type { RecordGroup } from "./record-group.ts";
import { deleteHorizonOf, emptied, EXACT_MS, rewritten, type Survivors } from "./rewrite.ts";

export interface Rules {
  readonly settings: TopicSettings;
  readonly nowMs: number;
  readonly startOffset: number;
  /** Where the key map begins. No key occurs twice before this. */
  readonly dirtyOffset: number;
}

/** Of the tombstones and markers that stay. */
export interface Deletes {
  /** The latest horizon still to come, or -1. */
  dueAtMs: number;
  /** The end of the last that was held back by `deletesBefore`, or -1. */
  heldUntil: number;
}

/** The batch stays as it is, goes, or gives way to another. */
export type Verdict = "keep" | "drop" | Uint8Array;

export class BatchFilter {
  /** Tombstones and markers from this offset on stay as they are. */
  deletesBefore = 0;
  readonly deletes: Deletes = { dueAtMs: -1, heldUntil: -1 };
  readonly #rules: Rules;
  readonly #keys: KeyMap;
  readonly #mappedUntil: number;
  readonly #anchors: Anchors;
  readonly #records: RecordGroup;
  /** The producers whose current transaction has a batch that stays. */
  readonly #awaitingMarker = new Set<number>();
  readonly #horizonMs: number;

  constructor(rules: Rules, keys: KeyMap, anchors: Anchors, records: RecordGroup, mappedUntil: number) {
    this.#rules = rules;
    this.#keys = keys;
    this.#mappedUntil = mappedUntil;
    this.#anchors = anchors;
    this.#records = records;
    this.#horizonMs = Math.min(rules.nowMs + rules.settings["delete.retention.ms"], EXACT_MS);
  }

  /** It overwrites a batch that does not stay as it is. A fresh copy may be judged again, until it has `passed`. */
  judge(batch: Uint8Array, isAborted: boolean, isLast: boolean): Verdict {
    if (baseOffsetOf(batch) >= this.#mappedUntil) return "keep";
    if (isControl(batch)) return this.#judgeMarker(batch, isLast || this.#anchors.includes(batch));
    const verdict = isAborted || this.#isSuperseded(batch) ? "drop" : this.#judgeRecords(batch);
    if (verdict !== "drop" || !(isLast || this.#anchors.includes(batch))) return verdict;
    return recordCountOf(batch) === 0 ? "keep" : emptied(batch);
  }

  passed(batch: Uint8Array, verdict: Verdict): void {
    if (isControl(batch)) this.#awaitingMarker.delete(producerIdOf(batch));
    else if (verdict !== "drop" && isTransactional(batch)) this.#awaitingMarker.add(producerIdOf(batch));
  }

  #judgeMarker(batch: Uint8Array, mustStay: boolean): Verdict {
    if (this.#awaitingMarker.has(producerIdOf(batch))) return "keep";
    if (!this.#mayDelete(batch)) {
      this.#noteHeld(batch);
      return "keep";
    }
    if (this.#isExpired(batch)) return mustStay ? "keep" : "drop";
    const horizonMs = this.#newHorizon(batch);
    if (horizonMs === undefined) return "keep";
    const marker = this.#records;
    marker.open(batch);
    marker.next();
    const survivors = { records: marker.bytes, count: 1, maxTimestampDeltaMs: marker.timestampDeltaMs(0) };
    return rewritten(batch, survivors, horizonMs, this.#rules.settings);
  }

  /** Whether its offsets alone show that no record stays, which spares decompressing it. */
  #isSuperseded(batch: Uint8Array): boolean {
    const baseOffset = baseOffsetOf(batch);
    const lastOffset = lastOffsetOf(batch);
    if (baseOffset < this.#rules.dirtyOffset || lastOffset >= this.#mappedUntil) return false;
    return this.#keys.countNewest(baseOffset, lastOffset + 1) === 0;
  }

  #judgeRecords(batch: Uint8Array): Verdict {
    const mayDelete = this.#mayDelete(batch);
    const survivors = this.#sift(batch, mayDelete && this.#isExpired(batch));
    if (survivors.count === 0) return "drop";
    if (survivors.hasTombstone && !mayDelete) this.#noteHeld(batch);
    const horizonMs = mayDelete && survivors.hasTombstone ? this.#newHorizon(batch) : undefined;
    if (horizonMs === undefined && survivors.count === recordCountOf(batch)) return "keep";
    return rewritten(batch, survivors, horizonMs, this.#rules.settings);
  }

  #sift(batch: Uint8Array, dropsTombstones: boolean): Survivors & { hasTombstone: boolean } {
    const baseOffset = baseOffsetOf(batch);
    const records = this.#records;
    records.open(batch);
    const { bytes, starts, offsetDeltas } = records;
    let sizeBytes = 0;
    let count = 0;
    let maxTimestampDeltaMs = -Infinity;
    let hasTombstone = false;
    // Neighbours that stay are moved together: those from `from` to `to` have yet to be.
    let from = 0;
    let to = 0;
    while (records.next()) {
      const hashes = baseOffset < this.#rules.dirtyOffset ? this.#keys.prefetch(records) : undefined;
      for (let i = 0; i < records.count; i++) {
        if (!this.#isCurrent(i, baseOffset + offsetDeltas[i]!, hashes)) continue;
        if (records.isTombstone(i)) {
          if (dropsTombstones) continue;
          hasTombstone = true;
        }
        if (starts[i]! > to) {
          sizeBytes = moveDown(bytes, sizeBytes, from, to);
          from = starts[i]!;
        }
        to = starts[i + 1]!;
        maxTimestampDeltaMs = Math.max(maxTimestampDeltaMs, records.timestampDeltaMs(i));
        count++;
      }
    }
    sizeBytes = moveDown(bytes, sizeBytes, from, to);
    return { records: view(bytes, 0, sizeBytes), count, maxTimestampDeltaMs, hasTombstone };
  }

  #isCurrent(index: number, offset: number, hashes: Int32Array | undefined): boolean {
    if (offset >= this.#mappedUntil) return true;
    if (offset >= this.#rules.dirtyOffset) return this.#keys.isNewest(offset);
    const records = this.#records;
    if (offset < this.#rules.startOffset || !records.hasKey(index)) return false;
    return !this.#keys.has(hashes![index]!, records.data, records.keyStarts[index]!, records.keyEnds[index]!);
  }

  /** A tombstone's time starts only in a pass that removes all that it deletes. */
  #mayDelete(batch: Uint8Array): boolean {
    return lastOffsetOf(batch) < Math.min(this.#mappedUntil, this.deletesBefore);
  }

  /** One that is not wholly mapped is still dirty, which brings a later pass to it. */
  #noteHeld(batch: Uint8Array): void {
    if (lastOffsetOf(batch) < this.#mappedUntil) this.deletes.heldUntil = lastOffsetOf(batch) + 1;
  }

  #isExpired(batch: Uint8Array): boolean {
    return (deleteHorizonOf(batch) ?? Infinity) <= this.#rules.nowMs;
  }

  /** For a batch with deletes that stay. Returns the horizon to give it, unless it has one. */
  #newHorizon(batch: Uint8Array): number | undefined {
    const horizonMs = deleteHorizonOf(batch);
    this.deletes.dueAtMs = Math.max(this.deletes.dueAtMs, horizonMs ?? this.#horizonMs);
    return horizonMs === undefined ? this.#horizonMs : undefined;
  }
}

/** Returns where the moved bytes end. */
function moveDown(bytes: Uint8Array, into: number, from: number, to: number): number {
  if (into < from && from < to) bytes.copyWithin(into, from, to);
  return into + to - from;
}
