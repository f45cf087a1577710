import assert from "node:assert/strict";
import { Errors } from "../../../src/protocol/errors.ts";
import type { Random } from "../world/random.ts";
import type { Batch, Partition } from "./ledger.ts";
import { ACKS_ALL, type Client, initProducerId, produce } from "./requests.ts";

/** An idempotent producer's state for one partition. */
interface Stream {
  readonly producerEpoch: number;
  nextSequence: number;
  readonly unanswered: Batch[];
  lastAcknowledged?: Batch;
}

export interface Load {
  /** The partitions for the next request. */
  partitions(): Partition[];
  batchBytes(): number;
  nowMs(): number;
  /** Waits before the next request. */
  pause(): Promise<void> | undefined;
  /** Whether the broker has been given cause for that error. */
  excuses?(error: number): boolean;
}

/** The broker remembers this many batches of each producer. */
const MOST_IN_FLIGHT = 5;

/** Writes to the broker and notes each reply in the ledger. An idempotent one sends again whatever got no reply. */
export class Producer {
  id: number | undefined;
  readonly #idempotent: boolean;
  readonly #random: Random;
  readonly #load: Load;
  readonly #streams = new Map<Partition, Stream>();

  constructor(idempotent: boolean, random: Random, load: Load) {
    this.#idempotent = idempotent;
    this.#random = random;
    this.#load = load;
  }

  /** Sends that many pipelined requests. If one fails, it still waits for the replies to the others. */
  async run(client: Client, requests: number): Promise<void> {
    if (this.#idempotent && this.id === undefined) {
      const { error, producerId } = await initProducerId(client);
      if (this.#load.excuses?.(error)) return;
      assert.equal(error, 0, `InitProducerId failed with error ${error}`);
      this.id = producerId;
    }
    const retries = [...this.#streams.values()].flatMap(({ unanswered }) => unanswered);
    const inFlight: Promise<unknown>[] = [];
    const failures: unknown[] = [];
    const send = (batches: Batch[]) =>
      inFlight.push(this.#send(client, batches).catch((error) => failures.push(error)));
    for (const batch of retries) send([batch]);
    await Promise.all(inFlight.splice(0));
    for (let sent = 0; sent < requests && failures.length === 0; sent++) {
      const batches = this.#load.partitions().flatMap((partition) => this.#nextBatch(partition) ?? []);
      if (batches.length > 0) send(batches);
      await this.#load.pause();
      if (inFlight.length >= MOST_IN_FLIGHT) await inFlight.shift();
    }
    await Promise.all(inFlight);
    if (failures.length > 0) throw failures[0];
  }

  #nextBatch(partition: Partition): Batch | undefined {
    const build = (options = {}) =>
      partition.newBatch(this.#random, this.#load.batchBytes(), this.#load.nowMs(), options);
    if (!this.#idempotent) return build();
    const stream = this.#streams.get(partition) ?? this.#newStream(partition, 0);
    if (stream.unanswered.length >= MOST_IN_FLIGHT) return undefined;
    const batch = build({
      producerId: this.id,
      producerEpoch: stream.producerEpoch,
      baseSequence: stream.nextSequence,
    });
    stream.nextSequence += batch.timestampsMs.length;
    stream.unanswered.push(batch);
    return batch;
  }

  #newStream(partition: Partition, producerEpoch: number): Stream {
    const stream = { producerEpoch, nextSequence: 0, unanswered: [] };
    this.#streams.set(partition, stream);
    return stream;
  }

  async #send(client: Client, batches: Batch[]): Promise<void> {
    const acks = this.#idempotent || this.#random.chance(0.6) ? ACKS_ALL : 1;
    const streams = batches.map(({ partition }) => this.#streams.get(partition));
    for (const [index, { error, baseOffset }] of (await produce(client, acks, batches)).entries()) {
      const [batch, stream] = [batches[index]!, streams[index]];
      const { partition } = batch;
      if (error === Errors.NONE) {
        partition.place(batch, baseOffset, acks === ACKS_ALL ? partition.topic.recordsAtRisk(batch) : Infinity);
        stream?.unanswered.splice(stream.unanswered.indexOf(batch), 1);
        if (stream) stream.lastAcknowledged = batch;
      } else if (partition.topic.state !== "live" && error !== Errors.OUT_OF_ORDER_SEQUENCE_NUMBER) {
        this.#streams.delete(partition);
      } else if (stream === this.#streams.get(partition)) {
        // A power cut may take an acknowledged batch from a page-cache topic, and leave a gap in the sequence.
        const hasGap = stream?.lastAcknowledged !== undefined && stream.lastAcknowledged.offset === undefined;
        const excused = error === Errors.OUT_OF_ORDER_SEQUENCE_NUMBER ? hasGap : this.#load.excuses?.(error);
        assert(excused, `${partition.name} lost a batch to error ${error}`);
        if (stream) this.#newStream(partition, stream.producerEpoch + 1);
      }
    }
  }
}
