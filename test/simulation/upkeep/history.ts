// The model of a compacted partition: all that was ever written to it, from which what must be left follows.
import assert from "node:assert/strict";
import { COMPRESSIONS } from "../../../src/protocol/compression/names.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { WriteTxnMarkers } from "../../../src/protocol/messages/write-txn-markers.ts";
import { buildBatch } from "../../../src/protocol/records/build.ts";
import { readBatch } from "../../../src/protocol/records/read.ts";
import { ACKS_ALL, LATEST, listOffset, type Target } from "../workload/requests.ts";
import { consume, entriesOf, type Entry } from "./keyed-log.ts";
import type { Rig } from "./rig.ts";

const NO_PRODUCER = -1;
const IDEMPOTENT = 1;
const TRANSACTIONAL = [2, 3];

/** A batch, or a marker if it has an outcome. */
interface Event {
  readonly producerId: number;
  readonly endOffset: number;
  readonly entries: Entry[];
  readonly committed?: boolean;
  readonly sentAtMs: number;
}

/** The broker must not verify transactions, since no coordinator knows of these. */
export class History {
  readonly #rig: Rig;
  readonly #target: Target;
  readonly #keyCount: number;
  readonly #deleteRetentionMs: number;
  /** The last one may be in flight, or lost in a crash. */
  readonly #events: Event[] = [];

  constructor(rig: Rig, target: Target, keyCount: number, deleteRetentionMs: number) {
    this.#rig = rig;
    this.#target = target;
    this.#keyCount = keyCount;
    this.#deleteRetentionMs = deleteRetentionMs;
  }

  get endOffset(): number {
    return this.#events.at(-1)?.endOffset ?? 0;
  }

  async writeAnything(): Promise<void> {
    const { random } = this.#rig.world;
    const producerId = random.pick([NO_PRODUCER, IDEMPOTENT, ...TRANSACTIONAL]);
    if (this.#isOpen(producerId) && random.chance(0.6)) await this.#writeMarker(producerId, random.chance(0.5));
    else await this.#writeBatch(producerId);
  }

  async endTransactions(): Promise<void> {
    for (const id of TRANSACTIONAL)
      if (this.#isOpen(id)) await this.#writeMarker(id, this.#rig.world.random.chance(0.5));
  }

  /** Finds out whether the write that a crash cut short was kept. */
  async reconcile(): Promise<void> {
    const { offset } = await listOffset(this.#rig.client, this.#target, LATEST);
    if (offset < this.endOffset) this.#events.pop();
    assert.equal(offset, this.endOffset, "The end offset");
  }

  /** What holds at any moment, however far compaction has come. */
  async audit(client = this.#rig.client): Promise<void> {
    const { machine, world } = this.#rig;
    const startMs = machine.nowMs();
    const { entries, end } = await consume(client, this.#target, world.random.pick([100, 700, 2 ** 20]));
    const committed = this.#committed();
    const seen = new Set(entries.map(({ offset }) => offset));
    const genuine = committed.filter(({ entry }) => seen.has(entry.offset)).map(({ entry }) => entry);
    assert.deepEqual(entries, genuine, "A consumer saw what was not committed");
    for (const { entry, sentAtMs } of newestByKey(committed)) {
      if (entry.offset >= end || seen.has(entry.offset)) continue;
      assert.equal(entry.value, null, `The newest record of ${entry.key}, at ${entry.offset}, is lost`);
      assert.ok(machine.nowMs() - sentAtMs >= this.#deleteRetentionMs, `The tombstone at ${entry.offset} went early`);
      if (machine.nowMs() - startMs >= this.#deleteRetentionMs) continue;
      assert.ok(!entries.some(({ key }) => key === entry.key), `The deleted ${entry.key} is back`);
    }
  }

  /** What holds once compaction has had time for all of it. */
  async auditClean(): Promise<void> {
    const { entries, batches } = await consume(this.#rig.client, this.#target);
    const live = newestByKey(this.#committed())
      .map(({ entry }) => entry)
      .filter(({ value }) => value !== null);
    assert.deepEqual(
      entries,
      live.sort((a, b) => a.offset - b.offset),
    );
    assert.equal(
      batches.filter(({ control }) => !control).flatMap(entriesOf).length,
      live.length,
      "Aborted records stay",
    );
    const lastOfProducer = new Map(
      this.#events.filter((it) => it.entries.length > 0).map((it) => [it.producerId, it.endOffset]),
    );
    lastOfProducer.delete(NO_PRODUCER);
    const needed = new Set([...lastOfProducer.values(), this.endOffset]);
    const awaitingMarker = new Set<number>();
    for (const { control, producerId, lastOffset, records } of batches) {
      const hasUse = control ? awaitingMarker.delete(producerId) : records.length > 0;
      assert.ok(needed.delete(lastOffset + 1) || hasUse, `The batch that ends at ${lastOffset} is of no use`);
      if (!control && TRANSACTIONAL.includes(producerId)) awaitingMarker.add(producerId);
    }
    assert.deepEqual([...needed, ...awaitingMarker], [], "A last batch or a marker is gone");
  }

  #committed(): { entry: Entry; sentAtMs: number }[] {
    const outcomes = new Map<number, boolean>();
    return this.#events
      .toReversed()
      .filter(({ producerId, committed }) => {
        if (committed !== undefined) outcomes.set(producerId, committed);
        return !TRANSACTIONAL.includes(producerId) || outcomes.get(producerId);
      })
      .toReversed()
      .flatMap(({ entries, sentAtMs }) => entries.map((entry) => ({ entry, sentAtMs })));
  }

  #isOpen(producerId: number): boolean {
    const last = this.#events.findLast((event) => event.producerId === producerId);
    return TRANSACTIONAL.includes(producerId) && last !== undefined && last.committed === undefined;
  }

  async #writeBatch(producerId: number): Promise<void> {
    const { world, machine, client } = this.#rig;
    const { random } = world;
    const sentAtMs = machine.nowMs();
    const records = Array.from({ length: random.integer(1, 6) }, (_, index) => ({
      key: `key-${random.integer(1, this.#keyCount)}`,
      value: random.chance(0.15) ? null : `${this.endOffset + index}`.padEnd(random.integer(0, 70), "."),
      timestampMs: sentAtMs - random.integer(0, 200),
    }));
    const earlier = this.#events.filter((event) => event.producerId === producerId).flatMap((event) => event.entries);
    const transactional = TRANSACTIONAL.includes(producerId);
    const options = {
      compression: random.chance(0.5) ? "none" : random.pick(COMPRESSIONS),
      ...(producerId !== NO_PRODUCER && { producerId, producerEpoch: 0, baseSequence: earlier.length, transactional }),
    } as const;
    const entries = entriesOf(readBatch(buildBatch(records, { ...options, baseOffset: this.endOffset })));
    this.#events.push({ producerId, endOffset: this.endOffset + records.length, entries, sentAtMs });
    const { responses } = await client.call(Produce, 11, {
      transactionalId: transactional ? "id" : null,
      acks: ACKS_ALL,
      timeoutMs: 30_000,
      topicData: [
        { name: this.#target.topic.name, partitionData: [{ index: 0, records: buildBatch(records, options) }] },
      ],
    });
    const { error, baseOffset } = responses[0]!.partitionResponses[0]!;
    assert.deepEqual([error, baseOffset], [0, entries[0]!.offset]);
  }

  async #writeMarker(producerId: number, committed: boolean): Promise<void> {
    const { machine, client } = this.#rig;
    this.#events.push({ producerId, endOffset: this.endOffset + 1, entries: [], committed, sentAtMs: machine.nowMs() });
    const topics = [{ name: this.#target.topic.name, partitionIndexes: [0] }];
    const marker = { producerId, producerEpoch: 0, transactionResult: committed, coordinatorEpoch: 0, topics };
    const { markers } = await client.call(WriteTxnMarkers, 1, { markers: [marker] });
    assert.equal(markers[0]!.topics[0]!.partitions[0]!.error, 0, "WriteTxnMarkers");
  }
}

function newestByKey<T extends { entry: Entry }>(written: readonly T[]): T[] {
  return [...new Map(written.map((it) => [it.entry.key, it])).values()];
}
