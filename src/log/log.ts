import { GroupedTask, type Place } from "../base/concurrency.ts";
import { countBefore } from "../base/search.ts";
import type { TopicSettings } from "../config/topic-settings.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { baseOffsetOf, lastOffsetOf, leaderEpochOf } from "../protocol/records/batch.ts";
import { Epochs } from "./epochs.ts";
import type { Housekeeper } from "./checkpoint/housekeeper.ts";
import { type LogId, PartitionDirectory } from "./directory/partition-directory.ts";
import type { Cutter } from "./cut/cutter.ts";
import { stateOf } from "./checkpoint/log-state.ts";
import { keepHighWatermarkInside, markAt } from "./commit/marks.ts";
import { ProducerHistory } from "./producer-history.ts";
import { queueLeadersBatches } from "./replicate.ts";
import { Producers } from "./producers.ts";
import { type Mark, Progress } from "./commit/progress.ts";
import type { Producer, SavedLog } from "./checkpoint/saved-state.ts";
import { Segment } from "./segment/segment.ts";
import type { Storage } from "./storage.ts";

const BEING_CUT = new Refusal(Errors.NOT_LEADER_OR_FOLLOWER, "The partition's log is being cut.");

/** Who carries a log's changes to the disk. */
export interface LogWriter {
  readonly housekeeper: Housekeeper;
  readonly cutter: Cutter;
  /** The log has its first queued bytes of this turn. */
  queued(log: Log): void;
  /** The log differs from its last checkpoint. */
  changed(log: Log): void;
}

/** One partition's records on this broker. */
export class Log {
  readonly id: LogId;
  readonly storage: Storage;
  readonly housekeeper: Housekeeper;
  readonly directory: PartitionDirectory;
  /** Ascending, and never empty. */
  readonly segments: Segment[];
  /** Segments that have left the log, and whose files are still there. */
  readonly obsolete = new Set<Segment>();
  /** A cut replaces it. */
  producers: Producers;
  readonly epochs: Epochs;
  settings: TopicSettings;
  active: Segment;
  /** It may lie inside the first segment, after DeleteRecords. With tiering, the partition may start before it. */
  startOffset: number;
  endOffset: number;
  /** Compaction has left one record for each key before this. */
  cleanOffset: number;
  /** When the last of the tombstones and markers that compaction has kept may go, or -1. */
  deletesDueAtMs: number;
  /** A cut replaces it. */
  progress: Progress<Log>;
  /** Raised whenever the log is cut, so that journal entries from before the cut are not replayed. */
  generation: number;
  /** Called when `progress` has moved. */
  onProgress: () => void = ignore;
  /** Called when a read has found damage. */
  onDamage: () => void = ignore;
  /** Appends are refused meanwhile. */
  isBeingCut = false;
  /** Set from when a cut is decided until the files show it. */
  hasUncutFiles: boolean;
  /** Set if it reads as sound, and yet may differ from the other replicas: after a repair, or a replay with no checkpoint. */
  isInDoubt: boolean;
  /** Set when the log is deleted or its directory closed. */
  retired = false;

  // The committer's and the checkpointer's notes, kept here to spare them a lookup per append.
  queuedBytes = 0;
  /** Whether some of this turn's appends went to the segment early, where the journal cannot cover them. */
  wroteQueued = false;
  hasQueuedGap = false;
  isHolding = false;
  isChanged = false;
  /** Whether an acknowledgement, or a note of one, rests on the journal until the next checkpoint. */
  reliesOnJournal = false;
  /** Where the last commit ended, and the last one that asked for a sync. */
  commitAskedOffset: number;
  syncAskedOffset: number;

  readonly #writer: LogWriter;
  /** The segments from these offsets on may have bytes that are not yet written, and not yet synced. */
  #unwrittenFrom: number;
  #unsyncedFrom: number;
  #syncs: GroupedTask | undefined;
  #syncPlace: Place = "in-turn";

  constructor(storage: Storage, writer: LogWriter, id: LogId, settings: TopicSettings, saved?: SavedLog) {
    this.id = id;
    this.storage = storage;
    this.#writer = writer;
    this.housekeeper = writer.housekeeper;
    this.settings = settings;
    this.directory = new PartitionDirectory(storage, id);
    this.segments = (saved?.segments ?? [{ baseOffset: 0, openAtStart: [] }]).map((it) => new Segment(this, it));
    const transactions = saved === undefined ? [] : [...saved.transactions, ...saved.endingTransactions];
    this.producers = new Producers(saved?.producers ?? [], transactions);
    if (saved !== undefined && saved.producerHistory.length > 0) {
      this.producers.history = new ProducerHistory(saved.endOffset, saved.producerHistory);
    }
    this.hasUncutFiles = saved?.hasUncutFiles ?? false;
    this.isInDoubt = saved?.isInDoubt ?? false;
    this.epochs = new Epochs(saved?.epochs ?? []);
    this.generation = saved?.generation ?? 0;
    this.active = this.segments.at(-1)!;
    this.#unwrittenFrom = this.#unsyncedFrom = this.active.baseOffset;
    this.startOffset = saved?.startOffset ?? 0;
    this.cleanOffset = saved?.cleanOffset ?? 0;
    this.deletesDueAtMs = saved?.deletesDueAtMs ?? -1;
    this.endOffset = this.commitAskedOffset = this.syncAskedOffset = saved?.endOffset ?? 0;
    const end = this.end();
    const isBehind = saved !== undefined && saved.highWatermark >= 0;
    this.progress = new Progress(end, isBehind ? markAt(this, saved.highWatermark, saved.highWatermarkPosition) : end);
  }

  /** After a start it is the one last saved. Only a cut lowers it. */
  get highWatermark(): Mark {
    return this.progress.highWatermark;
  }

  /** Whether some records are known to be damaged or missing. */
  get hasLostRecords(): boolean {
    return this.segments.some((segment) => segment.damages.length > 0);
  }

  /** Whether the partition has other replicas. The log then keeps what spares a cut from reading it whole. */
  get hasPeers(): boolean {
    return this.producers.history !== undefined;
  }

  set hasPeers(hasPeers: boolean) {
    if (hasPeers) this.producers.history ??= new ProducerHistory(this.endOffset);
    else this.producers.history = undefined;
  }

  get sizeBytes(): number {
    return this.segments.reduce((sum, segment) => sum + segment.file.sizeBytes, 0);
  }

  end(): Mark {
    return { offset: this.endOffset, segment: this.active, position: this.active.file.sizeBytes };
  }

  /** To the last end of a commit that is above neither the offset nor `progress.committed`. Returns whether it moved. */
  raiseHighWatermark(offset: number): boolean {
    const { progress } = this;
    if (!progress.raiseHighWatermark(offset)) return false;
    this.producers.settle(progress.highWatermark.offset);
    this.markChanged();
    return true;
  }

  /** The index of the segment that holds the offset, or 0 for an offset before the log. */
  segmentIndexOf(offset: number): number {
    const { segments } = this;
    if (offset >= this.active.baseOffset) return segments.length - 1;
    return Math.max(0, countBefore(segments.length, (i) => segments[i]!.baseOffset <= offset) - 1);
  }

  /** Above all the offsets of the segment with that base. */
  endOffsetOf(baseOffset: number): number {
    const { segments } = this;
    return (
      segments[countBefore(segments.length, (i) => segments[i]!.baseOffset <= baseOffset)]?.baseOffset ?? this.endOffset
    );
  }

  /** False once retention or compaction has taken the segment out. */
  has(segment: Segment): boolean {
    return this.segments[this.segmentIndexOf(segment.baseOffset)] === segment;
  }

  /**
   * Queues a checked batch that carries its offset and epoch. Its bytes must stay as they are until the turn ends. The
   * broker's own batches (committed offsets, transaction state, markers) are exempt from the floor of free
   * space and the limit on producers.
   */
  append(batch: Uint8Array, nowMs: number, isOurs: boolean): Refusal | undefined {
    if (this.isBeingCut) return BEING_CUT;
    if (batch.length > this.settings["segment.bytes"]) {
      return new Refusal(Errors.RECORD_LIST_TOO_LARGE, `A batch of ${batch.length} bytes exceeds segment.bytes.`);
    }
    const { health, config } = this.storage;
    const maxProducers = isOurs ? Infinity : config.broker["max.producers.per.partition"];
    const refusal = this.producers.admit(batch, maxProducers, nowMs) ?? health.admit(batch.length, nowMs, isOurs);
    if (refusal !== undefined) return refusal;
    if (this.active.isFullFor(batch, 0, batch.length, nowMs)) this.roll(this.endOffset);
    this.track(batch, 0, nowMs);
    this.active.file.queue(batch);
    this.countQueued(batch.length);
    return undefined;
  }

  /**
   * Queues a leader's batches as they are, up to a partial one or the first that is refused. Their bytes must stay as
   * they are until the turn ends.
   */
  replicate(records: Uint8Array, nowMs: number, isOurs: boolean): Refusal | undefined {
    if (this.isBeingCut) return BEING_CUT;
    this.hasPeers = true;
    return this.storage.health.admit(records.length, nowMs, isOurs) ?? queueLeadersBatches(this, records, nowMs);
  }

  countQueued(sizeBytes: number): void {
    if (this.queuedBytes === 0) this.#writer.queued(this);
    this.queuedBytes += sizeBytes;
  }

  /** Durably removes every batch that reaches the offset. Before the log's start, it is `restartAt`. */
  truncate(offset: number): Promise<void> {
    return this.#writer.cutter.truncate(this, offset);
  }

  /** Durably empties the log, which goes on from that offset, knowing only those producers. */
  restartAt(offset: number, producers?: readonly Producer[]): Promise<void> {
    return this.#writer.cutter.restartAt(this, offset, producers);
  }

  /** Brings all that derives from the batches up to date with the next one, whether appended or recovered. */
  track(bytes: Uint8Array, at: number, nowMs: number): void {
    this.active.index(bytes, at, nowMs);
    this.epochs.add(leaderEpochOf(bytes, at), baseOffsetOf(bytes, at));
    const abort = this.producers.add(bytes, at, this.active.file.sizeBytes, nowMs);
    if (abort !== undefined) this.active.indexes.addAbort(abort);
    this.endOffset = lastOffsetOf(bytes, at) + 1;
    this.markChanged();
  }

  /** Starts a segment, whose file is made at its first write. It takes the place of an empty one. */
  roll(baseOffset: number): void {
    if (this.active.file.sizeBytes === 0) this.segments.pop()!.retire();
    else this.active.indexes.indexMaxTimestamp();
    this.beginSegment(baseOffset);
    this.startOffset = Math.max(this.startOffset, this.segments[0]!.baseOffset);
    keepHighWatermarkInside(this);
  }

  markChanged(): void {
    if (this.isChanged || this.retired) return;
    this.isChanged = true;
    this.#writer.changed(this);
  }

  /** Call once recovery, or a cut, has synced what it kept. */
  allDurable(): void {
    this.commitAskedOffset = this.syncAskedOffset = this.endOffset;
    this.progress = new Progress(this.end(), this.highWatermark);
  }

  /** Whether a segment other than the active one may have held or queued bytes. */
  get hasRolled(): boolean {
    return this.#unwrittenFrom !== this.active.baseOffset;
  }

  /** The index of the first segment that may have held or queued bytes. */
  get firstUnwritten(): number {
    return this.segmentIndexOf(this.#unwrittenFrom);
  }

  /** Writes all held and queued bytes to their segments. If it throws, it can be called again. */
  writeOut(): void {
    const { file: last } = this.active;
    const grows = last.writtenBytes < last.sizeBytes;
    if (this.queuedBytes > 0) this.wroteQueued = true;
    if (this.hasRolled) for (const { file } of this.segments.slice(this.firstUnwritten)) file.writeOut();
    else last.writeOut();
    this.#unwrittenFrom = this.active.baseOffset;
    if (grows) last.allocateAhead(this.settings["segment.bytes"]);
  }

  /**
   * Makes durable all that has been written out so far. A checkpoint's few syncs go first: when the journal is full,
   * every commit queues for a sync of its own, and only the checkpoint's end puts a stop to that.
   */
  sync(place: Place = "in-turn"): Promise<void> {
    this.#syncPlace = place;
    this.#syncs ??= new GroupedTask(() => this.storage.syncSlots.run(() => this.#syncSegments(), this.#syncPlace));
    return this.#syncs.run();
  }

  /** Writes everything out, the indexes too, and returns the state that holds once `sync` has followed. */
  save(): SavedLog {
    this.writeOut();
    // The file's name is what keeps the offsets, should the checkpoint ever be lost.
    if (this.active.file.sizeBytes === 0 && this.endOffset > 0 && !this.hasUncutFiles) this.active.file.touch();
    this.epochs.save(this.directory);
    return stateOf(
      this,
      this.segments.map((segment) => segment.save()),
    );
  }

  /** Lets go of its files. Resolves when no sync or index read is using them any more. */
  async retire(): Promise<void> {
    this.retired = true;
    for (const segment of [...this.segments, ...this.obsolete]) segment.retire();
    await this.#syncs?.idle();
    await this.indexesAtRest();
  }

  /** A promise while any index is being loaded, during which the log cannot be saved. */
  indexesAtRest(): Promise<unknown> | undefined {
    const loads = this.segments.flatMap((segment) => segment.indexStore.loading ?? []);
    return loads.length > 0 ? Promise.allSettled(loads) : undefined;
  }

  /** A promise while that is so, or a cut is under way. */
  atRest(): Promise<unknown> | undefined {
    return this.#writer.cutter.underWay(this) ?? this.indexesAtRest();
  }

  /** Adds an empty segment, and has the log end where that starts. */
  beginSegment(baseOffset: number): void {
    this.active = new Segment(this, { baseOffset, openAtStart: this.producers.transactions?.all() ?? [] });
    this.segments.push(this.active);
    this.producers.history?.divideAt(baseOffset);
    this.endOffset = baseOffset;
    this.#unwrittenFrom = Math.min(this.#unwrittenFrom, baseOffset);
    this.#unsyncedFrom = Math.min(this.#unsyncedFrom, baseOffset);
  }

  async #syncSegments(): Promise<void> {
    const { generation } = this;
    const unwrittenFrom = this.#unwrittenFrom;
    const first = this.isBeingCut ? 0 : this.segmentIndexOf(this.#unsyncedFrom);
    try {
      // Until a checkpoint has dropped an obsolete segment, recovery passes through it to reach the later ones.
      for (const { file } of [...this.obsolete, ...this.segments.slice(first)]) {
        if (file.needsSync) await file.sync();
      }
      if (!this.retired) await this.directory.sync();
    } catch (error) {
      if (!this.retired) throw error;
    }
    if (generation === this.generation) this.#unsyncedFrom = unwrittenFrom;
  }
}

function ignore(): void {}
