import { INT32_MAX, KIB } from "../../base/bytes.ts";
import { yieldTurn } from "../../base/clock.ts";
import { andThen, type MaybePromise } from "../../base/maybe-promise.ts";
import type { TopicSettings } from "../../config/topic-settings.ts";
import { BATCH_HEADER_BYTES, batchSizeOf, lastOffsetOf, maxTimestampOf } from "../../protocol/records/batch.ts";
import { type BatchVisitor, looksLikeBatch, scanBatches } from "./batch-scan.ts";
import { abortInDoubt } from "../damage/doubt.ts";
import { IndexStore } from "./index-store.ts";
import { Indexes } from "./indexes.ts";
import { markerOf, OpenTransactions } from "../open-transactions.ts";
import type { PartitionDirectory } from "../directory/partition-directory.ts";
import type { Damage, OpenTransaction, SavedSegment } from "../checkpoint/saved-state.ts";
import { DamageError, SegmentFile } from "./segment-file.ts";
import { REPAIR_ADVICE } from "../damage/survey.ts";
import { type VettedLog, Vetting } from "../damage/vetting.ts";

/** One read spans the default index interval. */
const window = new Uint8Array(4 * KIB + BATCH_HEADER_BYTES);
const WINDOWS_PER_TURN = 256;

/** What a segment needs of its log. */
export interface SegmentOwner extends VettedLog {
  readonly directory: PartitionDirectory;
  readonly settings: TopicSettings;
}

type NewSegment = Partial<SavedSegment> & Pick<SavedSegment, "baseOffset" | "openAtStart">;

export interface BatchPlace {
  readonly position: number;
  readonly sizeBytes: number;
}

interface Search {
  /** A damaged range that ends at or before this offset cannot hold the batch. */
  readonly offset: number;
  readonly endPosition: number;
  matches(bytes: Uint8Array, at: number): boolean;
}

/** A run of a log's batches in one file, and the means to find them. */
export class Segment {
  readonly baseOffset: number;
  readonly revision: number;
  readonly openAtStart: OpenTransaction[];
  hasGaps: boolean;
  startedAtMs: number;
  modifiedAtMs: number;
  readonly file: SegmentFile;
  readonly indexes: Indexes;
  readonly indexStore: IndexStore;
  readonly vetting: Vetting;
  /** Ascending. */
  readonly damages: Damage[];
  readonly #owner: SegmentOwner;
  /** Between 0 and 1: this segment's share of `segment.jitter.ms`. */
  #jitter: number | undefined;

  /** `file` is its path, unless it takes over another segment's. */
  constructor(
    owner: SegmentOwner,
    saved: NewSegment,
    file: string | SegmentFile = owner.directory.segmentPath(saved.baseOffset, ".log"),
    indexes = new Indexes(saved.indexes),
  ) {
    const sizeBytes = saved.sizeBytes ?? 0;
    this.#owner = owner;
    this.baseOffset = saved.baseOffset;
    this.revision = saved.revision ?? 0;
    this.hasGaps = saved.hasGaps ?? false;
    this.openAtStart = saved.openAtStart;
    this.file = typeof file === "string" ? new SegmentFile(owner.storage, owner.directory, file, sizeBytes) : file;
    this.indexes = indexes;
    this.indexStore = new IndexStore(owner.storage, owner.directory, this, sizeBytes);
    this.damages = saved.damages ?? [];
    this.vetting = new Vetting(owner, this);
    this.startedAtMs = saved.startedAtMs ?? -1;
    this.modifiedAtMs = saved.modifiedAtMs ?? -1;
  }

  /** What its age goes by: its greatest timestamp or, if no record has one, its last append. */
  get newestAtMs(): number {
    return this.indexes.maxTimestampMs >= 0 ? this.indexes.maxTimestampMs : this.modifiedAtMs;
  }

  /** Whether the batch must start a new segment. Age goes by the records' own times where they have them. */
  isFullFor(bytes: Uint8Array, at: number, batchBytes: number, nowMs: number): boolean {
    const { settings } = this.#owner;
    const { sizeBytes } = this.file;
    if (sizeBytes === 0) return false;
    const jitterMs = Math.min(settings["segment.jitter.ms"], settings["segment.ms"]);
    return (
      sizeBytes + batchBytes > settings["segment.bytes"] ||
      timeOf(bytes, at, nowMs) - this.startedAtMs > settings["segment.ms"] - (jitterMs && jitterMs * this.#share()) ||
      this.indexes.isFull(settings["segment.index.bytes"]) ||
      lastOffsetOf(bytes, at) - this.baseOffset > INT32_MAX
    );
  }

  /** Indexes the batch that is about to be added at the end. */
  index(bytes: Uint8Array, at: number, nowMs: number): void {
    if (this.file.sizeBytes === 0) this.startedAtMs = timeOf(bytes, at, nowMs);
    this.modifiedAtMs = nowMs;
    this.#addTo(this.indexes, bytes, at, this.file.sizeBytes);
  }

  /** The first batch before `endPosition` that ends at or after the offset. */
  findOffset(offset: number, endPosition: number, knownPosition?: number): MaybePromise<BatchPlace | undefined> {
    const from = knownPosition ?? this.#positionNear(offset);
    const search: Search = { offset, endPosition, matches: (bytes, at) => lastOffsetOf(bytes, at) >= offset };
    return andThen(from, (position) => this.#walk(position, search));
  }

  /** The first batch from that offset and before `endPosition` that holds a record from that time or later. */
  async findTime(timestampMs: number, offset: number, endPosition: number): Promise<BatchPlace | undefined> {
    const byTime = await this.indexStore.ask((indexes) => indexes.positionOfTime(timestampMs));
    const matches = (bytes: Uint8Array, at: number): boolean =>
      maxTimestampOf(bytes, at) >= timestampMs && lastOffsetOf(bytes, at) >= offset;
    return this.#walk(Math.max(byTime, await this.#positionNear(offset)), { offset, endPosition, matches });
  }

  /** The greatest timestamp of the batches from that offset and before `endPosition`. */
  async maxTimestampBetween(offset: number, endPosition: number): Promise<number> {
    const { maxTimestampMs } = this.indexes;
    if (offset <= this.baseOffset && endPosition === this.file.sizeBytes) return maxTimestampMs;
    if ((await this.findTime(maxTimestampMs, offset, endPosition)) !== undefined) return maxTimestampMs;
    let greatestMs = -1;
    const matches = (bytes: Uint8Array, at: number): boolean => {
      if (lastOffsetOf(bytes, at) >= offset) greatestMs = Math.max(greatestMs, maxTimestampOf(bytes, at));
      return false;
    };
    await this.#walk(await this.#positionNear(offset), { offset: Infinity, endPosition, matches });
    return greatestMs;
  }

  /** How far one can read from `position` before known damage. */
  soundUntil(position: number, endPosition: number): number {
    for (const damage of this.damages) {
      if (damage.toPosition > position) return Math.min(endPosition, damage.fromPosition);
    }
    return endPosition;
  }

  async reindex(sizeBytes: number, withAborts: boolean): Promise<Indexes> {
    const indexes = new Indexes();
    const transactions = new OpenTransactions(this.openAtStart);
    const index = this.indexer(indexes, transactions);
    let nextOffset = this.baseOffset;
    await this.vetting.vetAll();
    for (const damage of [undefined, ...this.damages.filter((it) => it.fromPosition < sizeBytes)]) {
      const from = damage?.toPosition ?? 0;
      if (damage !== undefined && withAborts) {
        await abortInDoubt(this.#owner.storage.host, this.file, damage, nextOffset, transactions, indexes);
        nextOffset = damage.nextOffset;
      }
      await scanBatches(this.file, from, this.soundUntil(from, sizeBytes), (bytes, at, position) => {
        nextOffset = lastOffsetOf(bytes, at) + 1;
        return index(bytes, at, position);
      });
    }
    indexes.indexMaxTimestamp();
    this.#owner.markChanged();
    return indexes;
  }

  /** Fills empty indexes from a scan that begins at the first batch. */
  indexer(indexes: Indexes, transactions = new OpenTransactions(this.openAtStart)): BatchVisitor {
    return (bytes, at, position) => {
      this.#addTo(indexes, bytes, at, position);
      const abort = transactions.add(bytes, at, position, markerOf(bytes, at));
      if (abort !== undefined) indexes.addAbort(abort);
      return true;
    };
  }

  /** Hands its file to a closed segment that ends at that position. Being another object, it voids all marks and plans. */
  shortened(position: number, indexes: Indexes): Segment {
    const { baseOffset, revision, hasGaps, startedAtMs, modifiedAtMs, openAtStart, file } = this;
    const damages = this.damages.filter((damage) => damage.toPosition <= position);
    file.shorten(position);
    this.indexStore.retire();
    const saved = { baseOffset, revision, hasGaps, startedAtMs, modifiedAtMs, openAtStart, damages };
    return new Segment(this.#owner, saved, file, indexes);
  }

  /** Writes the indexes, and returns what a checkpoint stores. */
  save(): SavedSegment {
    const { baseOffset, revision, hasGaps, startedAtMs, modifiedAtMs, openAtStart, damages } = this;
    const { sizeBytes } = this.file;
    this.indexStore.save(sizeBytes);
    const indexes = this.indexes.summary();
    return { baseOffset, revision, hasGaps, sizeBytes, startedAtMs, modifiedAtMs, openAtStart, indexes, damages };
  }

  retire(): void {
    this.file.retire();
    this.indexStore.retire();
  }

  #addTo(indexes: Indexes, bytes: Uint8Array, at: number, position: number): void {
    const intervalBytes = this.#owner.settings["index.interval.bytes"];
    indexes.add(position, lastOffsetOf(bytes, at) - this.baseOffset, maxTimestampOf(bytes, at), intervalBytes);
  }

  #positionNear(offset: number): MaybePromise<number> {
    if (offset <= this.baseOffset) return 0;
    return this.indexStore.ask((indexes) => indexes.positionOfOffset(offset - this.baseOffset));
  }

  #share(): number {
    return (this.#jitter ??= this.#owner.storage.host.randomBytes(2).readUInt16BE() / 2 ** 16);
  }

  /** Goes from header to header. It leaves the event loop only for a cold read or a long way. */
  #walk(from: number, search: Search, warmed = false): MaybePromise<BatchPlace | undefined> {
    let position = from;
    for (let windows = 0; position < search.endPosition; windows++) {
      const soundEnd = this.soundUntil(position, search.endPosition);
      const length = Math.min(window.length, soundEnd - position);
      if (length < BATCH_HEADER_BYTES) {
        position = this.#pastDamage(position, search);
        continue;
      }
      if (windows === WINDOWS_PER_TURN) {
        return yieldTurn(this.#owner.storage.host.clock).then(() => this.#walk(position, search));
      }
      const cold = warmed && windows === 0 ? undefined : this.file.warm(position, length);
      if (cold !== undefined) return cold.then(() => this.#walk(position, search, true));
      this.file.read(window, 0, length, position);
      for (let at = 0; at + BATCH_HEADER_BYTES <= length;) {
        if (!looksLikeBatch(window, at, soundEnd - position)) {
          position = this.#pastDamage(position, search);
          break;
        }
        const sizeBytes = batchSizeOf(window, at);
        if (search.matches(window, at)) return { position, sizeBytes };
        at += sizeBytes;
        position += sizeBytes;
      }
    }
    return undefined;
  }

  /** Steps over known damage that the search does not need. Any other is an error: nothing is skipped in silence. */
  #pastDamage(position: number, search: Search): number {
    const damage = this.damages.find(({ toPosition }) => toPosition > position);
    if (damage !== undefined && damage.nextOffset <= search.offset) return damage.toPosition;
    const advice = `${REPAIR_ADVICE} on ${this.#owner.storage.path}.`;
    throw new DamageError(
      `${this.file.path} is damaged at byte ${position}, and the records there cannot be read. ${advice}`,
    );
  }
}

function timeOf(bytes: Uint8Array, at: number, nowMs: number): number {
  const timestampMs = maxTimestampOf(bytes, at);
  return timestampMs >= 0 ? timestampMs : nowMs;
}
