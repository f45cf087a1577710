import { INT32_MAX, MIB, setInt32 } from "../base/bytes.ts";
import type { Host } from "../base/host.ts";
import { type Producer, type SavedLog, savedLogCodec, type SavedSegment } from "../log/checkpoint/saved-state.ts";
import { abortInDoubt } from "../log/damage/doubt.ts";
import type { BadRange } from "../log/damage/survey.ts";
import { Epochs, hasLikelyEpoch } from "../log/epochs.ts";
import { Producers } from "../log/producers.ts";
import * as layout from "../protocol/records/batch.ts";
import { struct } from "../protocol/schema.ts";
import type { ProducerSnapshot } from "./kafka/producer-snapshot.ts";
import type { SegmentSource } from "./kafka/segments.ts";
import type { PlannedPartition } from "./plan.ts";
import { SegmentWriter } from "./segment-writer.ts";
import type { Target } from "./target.ts";

const BLANK_LOG = struct(savedLogCodec.shape).spec.fallback as SavedLog;

/** Writes one partition's files, and works out what a checkpoint says of it. */
export class LogWriter {
  endOffset: number;
  /** The first offsets that no batch has, if there are any. */
  firstGap: [from: number, to: number] | undefined;
  readonly #host: Host;
  readonly #target: Target;
  readonly #partition: PlannedPartition;
  readonly #folder: string;
  readonly #buffer: Buffer;
  readonly #snapshot: ProducerSnapshot;
  readonly #nowMs: number;
  readonly #closed: SavedSegment[] = [];
  readonly #epochs = new Epochs([]);
  readonly #producers = new Producers([], []);
  #active: SegmentWriter;

  constructor(host: Host, target: Target, partition: PlannedPartition, snapshot: ProducerSnapshot, buffer: Buffer) {
    this.#host = host;
    this.#target = target;
    this.#partition = partition;
    this.#folder = target.makeFolder(partition.id);
    this.#buffer = buffer;
    this.#snapshot = snapshot;
    this.#nowMs = host.clock.nowMs();
    this.endOffset = partition.replica!.segments[0]?.baseOffset ?? 0;
    this.#active = this.#begin();
  }

  /** An empty segment goes on instead, so that the log's start stays where it is. */
  nextSegment(baseOffset: number): void {
    if (this.#active.sizeBytes > 0) this.#roll(baseOffset);
  }

  add(bytes: Uint8Array, at: number): void {
    const [baseOffset, lastOffset] = [layout.baseOffsetOf(bytes, at), layout.lastOffsetOf(bytes, at)];
    const sizeBytes = layout.batchSizeOf(bytes, at);
    const isFull = lastOffset - this.#active.baseOffset > INT32_MAX || this.#active.sizeBytes + sizeBytes > INT32_MAX;
    if (isFull) this.#roll(baseOffset);
    this.#skipTo(baseOffset);
    const [active, epochs, producers] = [this.#active, this.#epochs, this.#producers];

    // Converted messages have no epoch, and no checksum covers one. Readers hold each batch's against the log's list.
    if (layout.leaderEpochOf(bytes, at) < epochs.latest || !hasLikelyEpoch(bytes, at, epochs.latest)) {
      setInt32(bytes, at + layout.LEADER_EPOCH_AT, epochs.latest);
    }
    epochs.add(layout.leaderEpochOf(bytes, at), baseOffset);
    if (layout.isTransactional(bytes, at) || this.#isKnown(layout.producerIdOf(bytes, at), lastOffset)) {
      const abort = producers.add(bytes, at, active.sizeBytes, this.#nowMs);
      if (abort !== undefined) active.indexes.addAbort(abort);
      producers.settle(baseOffset);
    }
    const timestampMs = layout.maxTimestampOf(bytes, at);
    if (active.sizeBytes === 0) active.startedAtMs = timestampMs >= 0 ? timestampMs : this.#nowMs;
    const intervalBytes = this.#partition.settings["index.interval.bytes"];
    active.indexes.add(active.sizeBytes, lastOffset - active.baseOffset, timestampMs, intervalBytes);
    active.write(bytes, at, sizeBytes);
    this.endOffset = lastOffset + 1;
  }

  /** Carries the bad bytes over as known damage, which the broker refuses to readers until it is repaired. */
  async addDamage(range: BadRange, source: SegmentSource): Promise<void> {
    const active = this.#active;
    const fromPosition = active.sizeBytes;
    for (let position = range.fromPosition; position < range.toPosition; position += MIB) {
      const bytes = await source.readAsync(new Uint8Array(Math.min(MIB, range.toPosition - position)), position);
      active.write(bytes, 0, bytes.length);
    }
    // A range takes at least a byte, even where the bytes are missing.
    if (active.sizeBytes === fromPosition) active.write(new Uint8Array(1), 0, 1);
    active.damages.push({ fromPosition, toPosition: active.sizeBytes, nextOffset: range.nextOffset });
    await abortInDoubt(this.#host, source, range, range.fromOffset, this.#producers.transactions, active.indexes);
    this.endOffset = range.nextOffset;
  }

  finish(kafkaEndOffset: number): SavedLog {
    const { id, replica } = this.#partition;
    const endOffset = Math.max(kafkaEndOffset, replica!.startOffset);
    if (endOffset > this.endOffset || this.#active.damages.length > 0) this.#roll(endOffset);
    const segments = [...this.#closed, this.#active.finish(this.#target, this.#nowMs, true)];
    const startOffset = Math.max(replica!.startOffset, segments[0]!.baseOffset);
    this.#epochs.startAt(startOffset);
    this.#epochs.save({ writeDerived: (name, text) => this.#target.writeDerived(this.#folder, name, text) });
    return {
      ...BLANK_LOG,
      topicId: id.topicId,
      partition: id.partition,
      startOffset,
      endOffset,
      deletesDueAtMs: -1,
      segments,
      epochs: this.#epochs.starts,
      producers: this.#currentProducers(),
      transactions: this.#producers.transactions?.all() ?? [],
    };
  }

  abandon(): void {
    this.#active.abandon();
  }

  /** One that wrote before the snapshot and is not in it has expired. */
  #isKnown(producerId: number, lastOffset: number): boolean {
    return lastOffset >= this.#snapshot.offset || this.#snapshot.producers.has(producerId);
  }

  #currentProducers(): Producer[] {
    const { transactions } = this.#producers;
    const scanned = this.#producers
      .all()
      .filter(({ id, lastOffset }) => this.#isKnown(id, lastOffset) || transactions?.of(id));
    const byId = new Map(scanned.map((producer) => [producer.id, producer]));
    for (const saved of this.#snapshot.producers.values()) {
      if (saved.lastOffset >= this.endOffset) continue;
      const found = byId.get(saved.id);
      if (found === undefined || found.epoch < saved.epoch || found.lastOffset < saved.lastOffset)
        byId.set(saved.id, saved);
      else if (found.epoch === saved.epoch && found.batches.length === 0) found.batches = saved.batches;
    }
    return [...byId.values()];
  }

  #roll(baseOffset: number): void {
    this.#skipTo(baseOffset);
    if (this.#active.sizeBytes > 0) this.#closed.push(this.#active.finish(this.#target, this.#nowMs, false));
    this.#active = this.#begin();
  }

  #skipTo(offset: number): void {
    if (offset === this.endOffset) return;
    if (offset > this.#partition.replica!.startOffset) this.firstGap ??= [this.endOffset, offset - 1];
    this.#active.hasGaps = true;
    this.endOffset = offset;
  }

  #begin(): SegmentWriter {
    const openAtStart = this.#producers.transactions?.all() ?? [];
    return new SegmentWriter(this.#host.disk, this.#folder, this.endOffset, openAtStart, this.#buffer);
  }
}
