import { MIB } from "../../base/bytes.ts";
import { andThen, type MaybePromise } from "../../base/maybe-promise.ts";
import { baseOffsetOf, lastOffsetOf } from "../../protocol/records/batch.ts";
import type { BatchSource } from "../segment/batch-scan.ts";
import type { Epochs } from "../epochs.ts";
import type { IndexStore } from "../segment/index-store.ts";
import type { Indexes } from "../segment/indexes.ts";
import type { Damage } from "../checkpoint/saved-state.ts";
import { DamageError, type SegmentFile } from "../segment/segment-file.ts";
import type { Storage } from "../storage.ts";
import { damageAt } from "./ranges.ts";
import { type Boundary, REPAIR_ADVICE, type SegmentFacts, Survey } from "./survey.ts";

/** The most that one fetch waits to have checked. It is sent no more than that. */
const MAX_VETTED_BYTES = 8 * MIB;

export interface VettedSegment {
  readonly baseOffset: number;
  readonly hasGaps: boolean;
  readonly file: SegmentFile;
  readonly indexes: Indexes;
  readonly indexStore: IndexStore;
  readonly damages: Damage[];
}

export interface VettedLog {
  readonly storage: Storage;
  readonly epochs: Epochs;
  /** Above all the offsets of the segment with that base. */
  endOffsetOf(baseOffset: number): number;
  /** Asks the next checkpoint to save the log. */
  markChanged(): void;
  onDamage(): void;
}

export function describeDamage({ path }: Storage, file: SegmentFile, { fromPosition, nextOffset }: Damage): string {
  return (
    `${file.path} is damaged or missing from byte ${fromPosition}. The records there are refused to readers, ` +
    `and the log goes on at offset ${nextOffset}. ${REPAIR_ADVICE} on ${path}.`
  );
}

/**
 * Fetches send a segment's bytes unread, and a consumer cannot tell a damaged base offset from a sound one. So bytes
 * that have been on the disk, being from an earlier run or out of the page cache, are checked before they are sent.
 * What is found joins the segment's `damages`.
 */
export class Vetting {
  /** How often it has read the file. */
  checkCount = 0;
  /** Set once a cut has taken the segment from its log, whose offsets and epochs then say nothing of it. */
  isVoid = false;
  readonly #log: VettedLog;
  readonly #segment: VettedSegment;
  /** All from here on was written or checked by this process, and has not been seen to leave the page cache. */
  #trustedFrom: number;
  /** The latest run of checked bytes before that. */
  #checked: { readonly from: number; readonly to: Required<Boundary> } | undefined;

  constructor(log: VettedLog, segment: VettedSegment) {
    this.#log = log;
    this.#segment = segment;
    this.#trustedFrom = segment.file.writtenBytes;
  }

  distrust(): void {
    this.#trustedFrom = this.#segment.file.writtenBytes;
    this.#checked = undefined;
  }

  /**
   * Checks what a read of `maxBytes` from the offset needs, and returns the position that the read must not pass.
   */
  vet(offset: number, maxBytes: number, knownPosition: number | undefined): MaybePromise<number> {
    if ((knownPosition ?? 0) >= this.#trustedFrom) return Infinity;
    const { indexStore, baseOffset } = this.#segment;
    const wantedBytes = Math.min(maxBytes, MAX_VETTED_BYTES);
    const near = offset <= baseOffset ? 0 : indexStore.ask((indexes) => indexes.positionOfOffset(offset - baseOffset));
    return andThen(near, (position) => {
      if (position >= this.#trustedFrom) return Infinity;
      const checked = this.#checked;
      if (checked === undefined || position < checked.from || position > checked.to.position) {
        return this.#check(position, this.#boundaryAt(position), offset, wantedBytes);
      }
      const aheadBytes = offset < checked.to.offset ? checked.to.position - position : 0;
      if (aheadBytes > 0 && aheadBytes >= wantedBytes) return checked.to.position;
      return this.#check(checked.from, checked.to, offset, wantedBytes - aheadBytes);
    });
  }

  /** Throws `DamageError` unless the batch at that position is sound. */
  async vetBatchAt(position: number): Promise<void> {
    const { indexStore, damages, file } = this.#segment;
    if (position < this.#trustedFrom) {
      const from = await indexStore.ask((indexes) => indexes.listedPositionUpTo(position));
      await this.#check(from, this.#boundaryAt(from), 0, position - from + 1);
    }
    const damage = damageAt(damages, position);
    if (damage !== undefined) throw new DamageError(describeDamage(this.#log.storage, file, damage));
  }

  /** Checks all that is in the file, trusted or not. */
  async vetAll(): Promise<void> {
    this.distrust();
    await this.#check(0, this.#boundaryAt(0), Infinity, 0);
  }

  facts(): SegmentFacts {
    const { baseOffset, hasGaps, file, indexes } = this.#segment;
    const { epochs } = this.#log;
    return {
      baseOffset,
      hasGaps,
      sizeBytes: file.writtenBytes + file.heldBytes,
      endOffset: file.queued !== undefined ? baseOffsetOf(file.queued[0]!) : this.#log.endOffsetOf(baseOffset),
      lastOffsetAt: (position) => indexes.lastOffsetAt(position, baseOffset),
      epochAt: (offset) => epochs.epochAt(offset),
    };
  }

  #boundaryAt(position: number): Boundary {
    return position === 0 ? { position, offset: this.#segment.baseOffset } : { position };
  }

  /** Goes from `start` to `wantedBytes` past the batch that holds the offset. The run began at `from`. */
  async #check(from: number, start: Boundary, offset: number, wantedBytes: number): Promise<number> {
    const { file, damages } = this.#segment;
    const facts = this.facts();
    const trustedFrom = this.#trustedFrom;
    this.checkCount++;
    let survey = new Survey(sourceOf(file), facts, start);
    let endPosition = Infinity;
    const wantsMore = (): boolean => survey.position < Math.min(endPosition, trustedFrom);
    const knownDamage = (): Damage | undefined => damageAt(damages, survey.position);
    while (wantsMore()) {
      const known = knownDamage();
      if (known !== undefined) {
        survey = new Survey(sourceOf(file), facts, { position: known.toPosition, offset: known.nextOffset });
        continue;
      }
      await survey.run({
        batch: (bytes, at, position) => {
          if (endPosition === Infinity && lastOffsetOf(bytes, at) >= offset) endPosition = position + wantedBytes;
          return wantsMore() && knownDamage() === undefined;
        },
        damage: ({ fromPosition, toPosition, nextOffset }) => {
          if (toPosition > fromPosition) this.#note({ fromPosition, toPosition, nextOffset });
        },
      });
    }
    if (survey.position < trustedFrom) {
      this.#checked = { from, to: { position: survey.position, offset: survey.offset } };
      return survey.position;
    }
    if (this.#trustedFrom === trustedFrom) this.#trustedFrom = Math.min(from, trustedFrom);
    this.#checked = undefined;
    return Infinity;
  }

  /** Known ranges that it overlaps become part of it. */
  #note(found: Damage): void {
    const { damages, file } = this.#segment;
    if (this.isVoid) return;
    const before = damages.filter((it) => it.toPosition <= found.fromPosition).length;
    const overlapped = damages.slice(before).filter((it) => it.fromPosition < found.toPosition);
    const [first = found, last = found] = [overlapped[0], overlapped.at(-1)];
    if (first !== found && first.fromPosition <= found.fromPosition && first.toPosition >= found.toPosition) return;
    const damage = {
      ...(last.toPosition > found.toPosition ? last : found),
      fromPosition: Math.min(first.fromPosition, found.fromPosition),
    };
    damages.splice(before, overlapped.length, damage);
    this.#log.markChanged();
    const { storage } = this.#log;
    storage.host.logger.error(describeDamage(storage, file, damage));
    this.#log.onDamage();
  }
}

/** The file, followed by the bytes that are held for it. */
function sourceOf(file: SegmentFile): BatchSource {
  return {
    async readAsync(into, position) {
      const { writtenBytes } = file;
      const { length } = await file.readAsync(into, position);
      const from = position + length;
      const heldBytes = Math.min(into.length - length, file.writtenBytes + file.heldBytes - from);
      if (from < writtenBytes || heldBytes <= 0) return into.subarray(0, length);
      file.read(into, length, heldBytes, from);
      return into.subarray(0, length + heldBytes);
    },
  };
}
