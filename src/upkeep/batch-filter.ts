// What compaction does with a batch of the stretch that it has mapped, or an earlier one:
//
//   Found                                             Done
//   a record with a later one of its key              removed
//   an aborted record, or one with no key             removed
//   a tombstone                                       given a horizon, and removed once that has passed
//   a marker                                          likewise, from when no batch of its transaction is left
//   a producer's last batch, or the last of all       kept for its header, if need be with no records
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
import type { KeyMap } from "./key-map.ts";
import { KeyedRecords } from "./keyed-records.ts";
import { deleteHorizonOf, emptied, EXACT_MS, rewritten, type Survivors } from "./rewrite.ts";

export interface Rules {
  readonly settings: TopicSettings;
  readonly nowMs: number;
  readonly startOffset: number;
  /** Where the key map begins. No key occurs twice before this. */
  readonly dirtyOffset: number;
  /** The base offset of the last batch of each producer that the log remembers. */
  readonly producersLastOffsets: Float64Array;
}

/** The batch stays as it is, goes, or gives way to another. */
export type Verdict = "keep" | "drop" | Uint8Array;

export class BatchFilter {
  /** Tombstones and markers from this offset on stay as they are. */
  deletesBefore = 0;
  /** The latest horizon still to come, or -1. */
  deletesDueAtMs = -1;
  /** How many bytes of records it has walked. */
  plainBytes = 0;
  readonly #rules: Rules;
  readonly #keys: KeyMap;
  readonly #mappedUntil: number;
  readonly #producersLast: Set<number>;
  /** The producers whose current transaction has a batch that stays. */
  readonly #awaitingMarker = new Set<number>();
  readonly #horizonMs: number;

  constructor(rules: Rules, keys: KeyMap, mappedUntil: number) {
    this.#rules = rules;
    this.#keys = keys;
    this.#mappedUntil = mappedUntil;
    this.#producersLast = new Set(rules.producersLastOffsets);
    this.#horizonMs = Math.min(rules.nowMs + rules.settings["delete.retention.ms"], EXACT_MS);
  }

  /** It overwrites a batch that does not stay as it is. A fresh copy may be judged again, until it has `passed`. */
  judge(batch: Uint8Array, isAborted: boolean, isLast: boolean): Verdict {
    const baseOffset = baseOffsetOf(batch);
    if (baseOffset >= this.#mappedUntil) return "keep";
    const mustStay = isLast || this.#producersLast.has(baseOffset);
    if (isControl(batch)) return this.#judgeMarker(batch, mustStay);
    const verdict = isAborted || this.#isSuperseded(batch) ? "drop" : this.#judgeRecords(batch);
    if (verdict !== "drop" || !mustStay) return verdict;
    return recordCountOf(batch) === 0 ? "keep" : emptied(batch);
  }

  passed(batch: Uint8Array, verdict: Verdict): void {
    if (isControl(batch)) this.#awaitingMarker.delete(producerIdOf(batch));
    else if (verdict !== "drop" && isTransactional(batch)) this.#awaitingMarker.add(producerIdOf(batch));
  }

  #judgeMarker(batch: Uint8Array, mustStay: boolean): Verdict {
    if (this.#awaitingMarker.has(producerIdOf(batch)) || !this.#mayDelete(batch)) return "keep";
    if (this.#isExpired(batch)) return mustStay ? "keep" : "drop";
    const horizonMs = this.#newHorizon(batch);
    if (horizonMs === undefined) return "keep";
    const marker = new KeyedRecords(batch);
    marker.next();
    const survivors = { records: marker.bytes, count: 1, maxTimestampDeltaMs: marker.timestampDeltaMs };
    return rewritten(batch, survivors, horizonMs, this.#rules.settings);
  }

  /** Whether its offsets alone show that no record stays, which spares decompressing it. */
  #isSuperseded(batch: Uint8Array): boolean {
    const baseOffset = baseOffsetOf(batch);
    const lastOffset = lastOffsetOf(batch);
    if (baseOffset < this.#rules.dirtyOffset || lastOffset >= this.#mappedUntil) return false;
    for (let offset = baseOffset; offset <= lastOffset; offset++) if (this.#keys.isNewest(offset)) return false;
    return true;
  }

  #judgeRecords(batch: Uint8Array): Verdict {
    const mayDelete = this.#mayDelete(batch);
    const survivors = this.#sift(batch, mayDelete && this.#isExpired(batch));
    if (survivors.count === 0) return "drop";
    const horizonMs = mayDelete && survivors.hasTombstone ? this.#newHorizon(batch) : undefined;
    if (horizonMs === undefined && survivors.count === recordCountOf(batch)) return "keep";
    return rewritten(batch, survivors, horizonMs, this.#rules.settings);
  }

  #sift(batch: Uint8Array, dropsTombstones: boolean): Survivors & { hasTombstone: boolean } {
    const baseOffset = baseOffsetOf(batch);
    const record = new KeyedRecords(batch);
    const { bytes } = record;
    const hashes = baseOffset < this.#rules.dirtyOffset ? this.#keys.prefetch(record) : undefined;
    let sizeBytes = 0;
    let count = 0;
    let maxTimestampDeltaMs = -Infinity;
    let hasTombstone = false;
    while (record.next()) {
      if (!this.#isCurrent(record, baseOffset + record.offsetDelta, hashes)) continue;
      if (record.isTombstone) {
        if (dropsTombstones) continue;
        hasTombstone = true;
      }
      if (sizeBytes < record.start) bytes.copyWithin(sizeBytes, record.start, record.end);
      sizeBytes += record.end - record.start;
      maxTimestampDeltaMs = Math.max(maxTimestampDeltaMs, record.timestampDeltaMs);
      count++;
    }
    this.plainBytes += bytes.length;
    return { records: view(bytes, 0, sizeBytes), count, maxTimestampDeltaMs, hasTombstone };
  }

  #isCurrent(record: KeyedRecords, offset: number, hashes: Int32Array | undefined): boolean {
    if (offset >= this.#mappedUntil) return true;
    if (offset >= this.#rules.dirtyOffset) return this.#keys.isNewest(offset);
    if (offset < this.#rules.startOffset) return false;
    return record.hasKey && !this.#keys.has(hashes![record.index]!, record.data, record.keyStart, record.keyEnd);
  }

  /** A tombstone's time starts only in a pass that removes all that it deletes. */
  #mayDelete(batch: Uint8Array): boolean {
    return lastOffsetOf(batch) < Math.min(this.#mappedUntil, this.deletesBefore);
  }

  #isExpired(batch: Uint8Array): boolean {
    return (deleteHorizonOf(batch) ?? Infinity) <= this.#rules.nowMs;
  }

  /** For a batch with deletes that stay. Returns the horizon to give it, unless it has one. */
  #newHorizon(batch: Uint8Array): number | undefined {
    const horizonMs = deleteHorizonOf(batch);
    this.deletesDueAtMs = Math.max(this.deletesDueAtMs, horizonMs ?? this.#horizonMs);
    return horizonMs === undefined ? this.#horizonMs : undefined;
  }
}
