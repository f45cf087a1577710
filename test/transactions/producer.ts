// A transactional producer and a reader of committed records, request by request, over any connection.
import assert from "node:assert/strict";
import { Errors } from "../../src/protocol/errors.ts";
import { AddOffsetsToTxn } from "../../src/protocol/messages/add-offsets-to-txn.ts";
import { AddPartitionsToTxn } from "../../src/protocol/messages/add-partitions-to-txn.ts";
import { DescribeTransactions } from "../../src/protocol/messages/describe-transactions.ts";
import { EndTxn } from "../../src/protocol/messages/end-txn.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { TxnOffsetCommit } from "../../src/protocol/messages/txn-offset-commit.ts";
import { type BatchOptions, buildBatch, type NewRecord } from "../../src/protocol/records/build.ts";
import { type DecodedBatch, readBatches } from "../../src/protocol/records/read.ts";
import type { Client } from "../simulation/workload/requests.ts";

export type Place = readonly [topic: string, index: number];

export class Producer {
  client: Client;
  readonly transactionalId: string;
  readonly version: 1 | 2;
  producerId = -1;
  producerEpoch = -1;
  /** Where the last batch went. */
  lastOffset = -1;
  readonly #sequences = new Map<string, number>();

  constructor(client: Client, transactionalId: string, version: 1 | 2) {
    this.client = client;
    this.transactionalId = transactionalId;
    this.version = version;
  }

  /** A new instance, which fences any other. */
  static async start(client: Client, transactionalId: string, version: 1 | 2, timeoutMs?: number) {
    const producer = new Producer(client, transactionalId, version);
    await client.call(FindCoordinator, 3, { key: transactionalId, keyType: 1 });
    assert.equal(await producer.init(timeoutMs), Errors.NONE);
    return producer;
  }

  get claim() {
    return { transactionalId: this.transactionalId, producerId: this.producerId, producerEpoch: this.producerEpoch };
  }

  async init(transactionTimeoutMs = 60_000) {
    return this.#adopt(await this.client.call(InitProducerId, 5, { ...this.claim, transactionTimeoutMs }));
  }

  async add(...places: Place[]) {
    const { resultsByTopicV3AndBelow } = await this.client.call(AddPartitionsToTxn, 3, {
      v3AndBelowTransactionalId: this.transactionalId,
      v3AndBelowProducerId: this.producerId,
      v3AndBelowProducerEpoch: this.producerEpoch,
      v3AndBelowTopics: places.map(([name, index]) => ({ name, partitions: [index] })),
    });
    return resultsByTopicV3AndBelow[0]!.resultsByPartition[0]!.partitionError;
  }

  /** One Produce request, with the value for each place. Gives the first error. */
  async produce(value: string | NewRecord, places: readonly Place[], options: BatchOptions = {}) {
    const record = typeof value === "string" ? { value } : value;
    const topicData = places.map(([name, index]) => {
      const baseSequence = this.#sequences.get(`${name}-${index}`) ?? 0;
      const records = buildBatch([record], { ...this.claim, baseSequence, transactional: true, ...options });
      return { name, partitionData: [{ index, records }] };
    });
    const request = { transactionalId: this.transactionalId, acks: -1, timeoutMs: 30_000, topicData };
    const { responses } = await this.client.call(Produce, this.version === 2 ? 12 : 11, request);
    const errors = responses.map(({ name, partitionResponses }) => {
      const { index, error, baseOffset } = partitionResponses[0]!;
      this.lastOffset = baseOffset;
      const key = `${name}-${index}`;
      if (error === Errors.NONE) this.#sequences.set(key, (this.#sequences.get(key) ?? 0) + 1);
      return error;
    });
    return errors.find(Boolean) ?? Errors.NONE;
  }

  /** All that a client of its version does to write. */
  async send(value: string | NewRecord, ...places: Place[]) {
    return (this.version === 1 && (await this.add(...places))) || this.produce(value, places);
  }

  async sendOffset(groupId: string, place: Place, committedOffset: number) {
    await this.client.call(FindCoordinator, 3, { key: groupId, keyType: 0 });
    return (this.version === 1 && (await this.addGroup(groupId))) || this.commitOffset(groupId, place, committedOffset);
  }

  async addGroup(groupId: string) {
    return (await this.client.call(AddOffsetsToTxn, 4, { ...this.claim, groupId })).error;
  }

  async commitOffset(groupId: string, [name, partitionIndex]: Place, committedOffset: number) {
    const topics = [{ name, partitions: [{ partitionIndex, committedOffset, committedMetadata: "" }] }];
    const reply = await this.client.call(TxnOffsetCommit, this.version === 2 ? 5 : 4, {
      ...this.claim,
      groupId,
      topics,
    });
    return reply.topics[0]!.partitions[0]!.error;
  }

  async end(committed: boolean) {
    return this.#adopt(await this.client.call(EndTxn, this.version === 2 ? 5 : 4, { ...this.claim, committed }));
  }

  async transact(value: string, committed: boolean, ...places: Place[]): Promise<void> {
    assert.equal(await this.send(value, ...places), Errors.NONE);
    assert.equal(await this.end(committed), Errors.NONE);
  }

  async describe() {
    const request = { transactionalIds: [this.transactionalId] };
    return (await this.client.call(DescribeTransactions, 0, request)).transactionStates[0]!;
  }

  #adopt({ error, producerId, producerEpoch }) {
    if (producerId >= 0 && (producerId !== this.producerId || producerEpoch !== this.producerEpoch)) {
      Object.assign(this, { producerId, producerEpoch });
      this.#sequences.clear();
    }
    return error as number;
  }
}

export async function fetchCommitted(
  client: Client,
  [topic, partition]: Place,
  fetchOffset = 0,
  maxBytes = 2 ** 20,
  maxWaitMs = 0,
) {
  const topics = [{ topic, partitions: [{ partition, fetchOffset, partitionMaxBytes: maxBytes }] }];
  const { responses } = await client.call(Fetch, 12, { maxWaitMs, minBytes: 1, isolationLevel: 1, topics });
  const fetched = responses[0]!.partitions[0]!;
  assert.equal(fetched.error, Errors.NONE);
  return fetched;
}

/** The values that a consumer of committed records gets. It judges each reply by that reply's own list of aborts. */
export async function readCommitted(client: Client, place: Place, maxBytes?: number): Promise<string[]> {
  const values: string[] = [];
  for (let offset = 0; ;) {
    const { records, abortedTransactions, lastStableOffset } = await fetchCommitted(client, place, offset, maxBytes);
    if (offset >= lastStableOffset) return values;
    const aborts = abortedTransactions ?? [];
    assert.deepEqual(
      aborts,
      aborts.toSorted((a, b) => a.firstOffset - b.firstOffset),
    );
    const batches = readBatches(records!);
    for (const batch of committedAmong(batches, aborts))
      values.push(...batch.records.map(({ value }) => String(value)));
    offset = (batches.at(-1)?.lastOffset ?? offset - 1) + 1;
    assert.ok(offset <= lastStableOffset);
  }
}

/** The batches of one reply that are neither markers nor aborted. The aborts are in order of offset. */
export function committedAmong(
  batches: DecodedBatch[],
  aborts: readonly { producerId: number; firstOffset: number }[],
) {
  const aborting = new Set<number>();
  let next = 0;
  return batches.filter(({ lastOffset, producerId, control, transactional }) => {
    while (aborts[next] && aborts[next].firstOffset <= lastOffset) aborting.add(aborts[next++].producerId);
    if (control) aborting.delete(producerId);
    return !control && !(transactional && aborting.has(producerId));
  });
}
