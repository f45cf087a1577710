import type { Cluster } from "../cluster.ts";
import { invalidArgument, TailraceError } from "../errors.ts";
import { abortable } from "../waiting.ts";
import { type Commit, commitAt } from "./commits.ts";
import { Engine } from "./engine.ts";
import { notAssigned } from "./errors.ts";
import { type ConsumerOptions, consumerSettings } from "./options.ts";
import { checkPartitions, checkTarget, isCount } from "./places.ts";
import { type Track, UNKNOWN } from "./track.ts";
import type {
  ConsumerBatch,
  ConsumerRecord,
  GroupProgress,
  LoopOptions,
  PartitionPosition,
  RecordPlace,
  SeekTarget,
  TopicPartition,
} from "./types.ts";

type Places = RecordPlace | readonly RecordPlace[];

/**
 * Reads records. One is finished when the loop asks for the next, and only what is finished is committed unasked. It
 * starts with its first loop or seek, and keeps the process alive until it is closed.
 */
export class Consumer<Key = Buffer, Value = Buffer> implements AsyncIterable<ConsumerRecord<Key, Value>> {
  readonly #engine: Engine;

  constructor(cluster: Cluster, options: ConsumerOptions<Key, Value>) {
    this.#engine = new Engine(cluster, consumerSettings(options));
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<ConsumerRecord<Key, Value>> {
    return this.records();
  }

  records({ signal }: LoopOptions = {}): AsyncIterableIterator<ConsumerRecord<Key, Value>> {
    const loop = this.#engine.delivery.records(signal, () => this.#engine.start());
    return loop as AsyncIterableIterator<ConsumerRecord<Key, Value>>;
  }

  batches({ signal }: LoopOptions = {}): AsyncIterableIterator<ConsumerBatch<Key, Value>> {
    const loop = this.#engine.delivery.batches(signal, () => this.#engine.start());
    return loop as AsyncIterableIterator<ConsumerBatch<Key, Value>>;
  }

  /** Ends the loop once its handler is through with what it holds. The consumer stays open. */
  stop(): void {
    this.#engine.delivery.stop();
  }

  /** Counts a record that the loop holds, and all before it in its partition, as finished: for before a `break`. */
  finish(record: RecordPlace): void {
    checkPlaces([record]);
    const track = this.#engine.context.assignment.get(record);
    if (track === undefined || record.offset < track.finished.offset || record.offset >= track.delivered.offset) return;
    track.finished.set(record.offset + 1, record.leaderEpoch ?? UNKNOWN);
  }

  /** Commits up to and including these records or, given none, all that is finished. */
  async commit(records?: Places, { signal }: LoopOptions = {}): Promise<void> {
    const { commits, context } = this.#engine;
    this.#group("commit");
    context.signal.throwIfAborted();
    if (records === undefined) return abortable(commits.commitFinished(), signal);
    const after = this.#after(records);
    for (const commit of after) this.finish({ ...commit, offset: commit.offset - 1 });
    return abortable(commits.commit(after), signal);
  }

  /** For a producer's transaction to commit: the offsets after these records or, given none, after all that was handed out. */
  progress(records?: Places): GroupProgress {
    const { context, delivery } = this.#engine;
    const { assignment, settings, identity } = context;
    const group = this.#group("progress");
    if (settings.autoCommit) throw invalidArgument("Offsets that transactions commit need autoCommit: false.");
    context.signal.throwIfAborted();
    // Its results would be committed without its offset, and the partition's new owner would write them again.
    if (delivery.held !== undefined && !assignment.has(delivery.held)) throw notAssigned(delivery.held);
    const commits =
      records !== undefined
        ? this.#after(records)
        : [...assignment]
            .filter(
              ({ delivered: { offset }, committedOffset, isPlausible }) =>
                offset !== UNKNOWN && offset !== committedOffset && isPlausible,
            )
            .map((track) => commitAt(track, track.delivered));
    // What the group has for them is now up to the transaction.
    for (const { track } of commits) track.committedOffset = UNKNOWN;
    const offsets = commits.map(({ topic, partition, offset, leaderEpoch }) => ({
      topic,
      partition,
      offset,
      leaderEpoch,
    }));
    return { group, ...identity, instanceId: settings.instanceId ?? null, offsets };
  }

  /**
   * Moves these partitions, or all that are assigned. From the call on, no record from before it is handed out or
   * committed; it resolves when the offsets are known. Before the first assignment it waits for that.
   */
  async seek(target: SeekTarget, partitions?: readonly TopicPartition[], { signal }: LoopOptions = {}): Promise<void> {
    const { context, delivery } = this.#engine;
    const checked = checkTarget(target);
    if (checked === "committed") this.#group('A seek to "committed"');
    if (partitions !== undefined) checkPartitions(partitions);
    const changed = (): Promise<void> => {
      this.#engine.start();
      return abortable(context.changes.rung(), signal);
    };
    this.#engine.start();
    while (!delivery.isAssigned) await changed();
    const tracks = partitions?.map((where) => this.#trackOf(where)) ?? [...context.assignment];
    for (const track of tracks) track.seek(checked);
    context.changes.ring();
    while (tracks.some((track) => track.target !== undefined && context.assignment.has(track))) await changed();
  }

  /** Hands out nothing more from these partitions, or from any, until they are resumed. It outlasts rebalances. */
  pause(partitions?: readonly TopicPartition[]): void {
    this.#setPaused(true, partitions);
  }

  resume(partitions?: readonly TopicPartition[]): void {
    this.#setPaused(false, partitions);
  }

  /** The partitions that it has now. */
  positions(): PartitionPosition[] {
    return Array.from(this.#engine.context.assignment, ({ topic, partition, delivered, highWatermark, isPaused }) => ({
      topic,
      partition,
      offset: delivered.offset === UNKNOWN ? undefined : delivered.offset,
      highWatermark: highWatermark === UNKNOWN ? undefined : highWatermark,
      isPaused,
    }));
  }

  /**
   * Ends the loop, commits what is finished under `autoCommit`, and leaves the group. It can be called more than
   * once. If the consumer has failed and nothing has thrown that yet, this does.
   */
  close(): Promise<void> {
    return this.#engine.close();
  }

  #setPaused(isPaused: boolean, partitions: readonly TopicPartition[] | undefined): void {
    const { assignment, changes } = this.#engine.context;
    assignment.setPaused(isPaused, partitions && checkPartitions(partitions));
    changes.ring();
  }

  #group(needer: string): string {
    const { group } = this.#engine.context.settings;
    if (group === undefined) throw new TailraceError("INVALID_STATE", `${needer} needs a consumer with a group.`);
    return group;
  }

  #trackOf(where: TopicPartition): Track {
    const track = this.#engine.context.assignment.get(where);
    if (track === undefined) throw notAssigned(where);
    return track;
  }

  /** For each partition, the offset after the last of its records. */
  #after(records: Places): Commit[] {
    const last = new Map<Track, RecordPlace>();
    for (const record of checkPlaces([records].flat())) {
      const track = this.#trackOf(record);
      // It must be of the deleted topic. Committed for the new one, it would skip records there.
      if (record.offset >= track.recordsEnd) throw notAssigned(record);
      if (record.offset > (last.get(track)?.offset ?? UNKNOWN)) last.set(track, record);
    }
    return Array.from(last, ([track, { offset, leaderEpoch = UNKNOWN }]) =>
      commitAt(track, { offset: offset + 1, leaderEpoch }),
    );
  }
}

function checkPlaces(records: readonly RecordPlace[]): readonly RecordPlace[] {
  if (records.every((each) => typeof each?.topic === "string" && isCount(each.partition) && isCount(each.offset)))
    return records;
  throw invalidArgument("A record is given as it was handed out, or as { topic, partition, offset }.");
}
