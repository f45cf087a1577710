// One partition's plain and transactional batches, and what a consumer of committed records may see of them.
import assert from "node:assert/strict";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { WriteTxnMarkers } from "../../../src/protocol/messages/write-txn-markers.ts";
import { markerIn } from "../../../src/protocol/records/marker.ts";
import { readBatch } from "../../../src/protocol/records/read.ts";
import { type Partition, splitBatches } from "./ledger.ts";
import { ACKS_ALL } from "./requests.ts";
import type { Site } from "./site.ts";

export interface Transaction {
  readonly producerId: number;
  outcome: "open" | "committed" | "aborted";
}

export interface Written {
  readonly offset: number;
  readonly endOffset: number;
  /** Undefined for a marker. */
  readonly bytes?: Buffer;
  readonly transaction?: Transaction;
}

export class History {
  readonly written: Written[] = [];
  readonly #site: Site;
  readonly #partition: Partition;
  readonly #open = new Map<number, Transaction>();
  readonly #sequences = new Map<number, number>();

  constructor(site: Site, partition: Partition) {
    this.#site = site;
    this.#partition = partition;
  }

  get endOffset(): number {
    return this.written.at(-1)?.endOffset ?? 0;
  }

  /** Producer 0 is not transactional. */
  async write(producerId: number, sizeBytes: number): Promise<void> {
    const { world, machine, client } = this.#site;
    const baseSequence = this.#sequences.get(producerId) ?? 0;
    const options = producerId > 0 ? { producerId, producerEpoch: 0, baseSequence, transactional: true } : {};
    const batch = this.#partition.newBatch(world.random, sizeBytes, machine.nowMs(), options);
    const { topic, index } = this.#partition;
    const topicData = [{ name: topic.name, partitionData: [{ index, records: batch.bytes }] }];
    const transactionalId = producerId > 0 ? `producer-${producerId}` : null;
    const { responses } = await client.call(Produce, 11, {
      transactionalId,
      acks: ACKS_ALL,
      timeoutMs: 30_000,
      topicData,
    });
    const [{ error, baseOffset }] = responses[0].partitionResponses;
    assert.deepEqual({ error, baseOffset }, { error: 0, baseOffset: this.endOffset });
    this.#sequences.set(producerId, baseSequence + batch.timestampsMs.length);
    if (producerId > 0 && !this.#open.has(producerId)) this.#open.set(producerId, { producerId, outcome: "open" });
    const endOffset = baseOffset + batch.timestampsMs.length;
    this.written.push({ offset: baseOffset, endOffset, bytes: batch.bytes, transaction: this.#open.get(producerId) });
  }

  async end(producerId: number, commits: boolean): Promise<void> {
    const transaction = this.#open.get(producerId);
    if (!transaction) return;
    const topics = [{ name: this.#partition.topic.name, partitionIndexes: [this.#partition.index] }];
    const marker = { producerId, producerEpoch: 0, transactionResult: commits, topics, coordinatorEpoch: 0 };
    const { markers } = await this.#site.client.call(WriteTxnMarkers, 1, { markers: [marker] });
    assert.equal(markers[0].topics[0].partitions[0].error, 0);
    transaction.outcome = commits ? "committed" : "aborted";
    this.#open.delete(producerId);
    this.written.push({ offset: this.endOffset, endOffset: this.endOffset + 1, transaction });
  }

  get firstOpenOffset(): number {
    return this.written.find((it) => it.transaction?.outcome === "open")?.offset ?? this.endOffset;
  }

  /** Reads from the start to the last stable offset by the Java consumer's rules, and returns the batches that it shows. */
  async consumeCommitted(): Promise<{ shown: Written[]; reachedOffset: number }> {
    const { client, world } = this.#site;
    const shown: Written[] = [];
    for (let offset = 0; ;) {
      const partitionMaxBytes = Math.round(world.random.magnitude(100, 100_000));
      const partitions = [{ partition: this.#partition.index, fetchOffset: offset, partitionMaxBytes }];
      const topics = [{ topicId: this.#partition.topic.id, partitions }];
      const { responses } = await client.call(Fetch, 16, { maxWaitMs: 0, minBytes: 1, isolationLevel: 1, topics });
      const { error, records, abortedTransactions, lastStableOffset } = responses[0].partitions[0];
      assert.equal(error, 0, `Offset ${offset} gives error ${error}`);
      // The last stable offset can lie inside the empty batch that stands for lost records.
      if (records!.length === 0) return { shown, reachedOffset: lastStableOffset };
      const aborting = new Set<number>();
      let aborts = abortedTransactions!;
      for (const bytes of splitBatches(records!)) {
        const batch = readBatch(bytes);
        assert.equal(batch.baseOffset, offset, "A batch does not follow the one before");
        offset = batch.lastOffset + 1;
        if (batch.producerId >= 0) {
          for (const it of aborts) if (it.firstOffset <= batch.lastOffset) aborting.add(it.producerId);
          aborts = aborts.filter((it) => it.firstOffset > batch.lastOffset);
        }
        if (batch.control && !markerIn(bytes)!.committed) aborting.delete(batch.producerId);
        if (batch.control || batch.records.length === 0 || aborting.has(batch.producerId)) continue;
        const written = this.written.find((it) => it.offset === batch.baseOffset);
        assert(written?.bytes?.subarray(16).equals(bytes.subarray(16)), `Offset ${batch.baseOffset} has changed`);
        shown.push(written!);
      }
    }
  }
}
