import { assert, expect, test } from "vitest";
import { MIB } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { ListOffsets, OffsetQuery } from "../../src/protocol/messages/list-offsets.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { batchesIn, readBatches } from "../../src/protocol/records/read.ts";
import { valuesIn } from "../cluster/requests.ts";
import { createTopic } from "../simulation/workload/requests.ts";
import { append, read } from "../support/records.ts";
import { Producer, readCommitted } from "../transactions/producer.ts";
import { inTiers, TIERED, TOPIC, valueAt, valuesBetween } from "./rig.ts";

const PLAIN = { "internal.segment.bytes": 1000 };

test("every fetch and every search by time gives what a topic without tiering gives", () =>
  inTiers(1, async (rig) => {
    const { random } = rig.world;
    const client = rig.at(1);
    const baseMs = rig.machine(1).nowMs();
    await rig.createTopic(TOPIC, [1], TIERED);
    await rig.createTopic("plain", [1], PLAIN);
    let endOffset = 0;
    for (let round = 0; round < 40; round++) {
      const records = Array.from({ length: random.integer(1, 4) }, () => ({
        value: valueAt(endOffset++).slice(0, random.integer(3, 100)),
        timestampMs: baseMs + (round === 6 ? 70 : random.integer(0, 20) + round),
      }));
      const batch = buildBatch(records, { compression: random.pick(["none", "gzip"]) });
      for (const name of [TOPIC, "plain"]) await append(client, name, batch);
    }
    await rig.settle();
    expect(rig.partition().log.segments.length).toBe(1);

    const compare = async (startOffset: number) => {
      for (let fetchOffset = startOffset; fetchOffset < endOffset; fetchOffset++) {
        const ask = async (name: string) => {
          const reply = await read(client, name, { fetchOffset, partitionMaxBytes: 1 });
          return { ...reply, records: Buffer.from([...batchesIn(reply.records!)][0]!) };
        };
        expect(await ask(TOPIC)).toEqual(await ask("plain"));
      }
      const times = Array.from({ length: 73 }, (_, i) => baseMs - 1 + i);
      for (const query of [OffsetQuery.MAX_TIMESTAMP, OffsetQuery.EARLIEST, ...times]) {
        expect(await rig.offset(1, TOPIC, query)).toEqual(await rig.offset(1, "plain", query));
      }
    };
    await compare(0);
    const newest = (await rig.offset(1, TOPIC, OffsetQuery.MAX_TIMESTAMP)).offset;
    const afterNewest = readBatches((await read(client, "plain", { fetchOffset: newest })).records!)[0]!.lastOffset + 1;
    for (const startOffset of [3, afterNewest]) {
      for (const name of [TOPIC, "plain"]) {
        expect(await rig.deleteBefore(startOffset, name)).toMatchObject({ error: 0, lowWatermark: startOffset });
      }
      expect((await read(client, TOPIC, { fetchOffset: startOffset - 1 })).error).toBe(Errors.OFFSET_OUT_OF_RANGE);
      await compare(startOffset);
    }
  }));

test("aborted records stay hidden wherever their markers are, and an open transaction holds its segment back", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], TIERED);
    const place = [TOPIC, 0] as const;
    const [long, short] = [await Producer.start(rig.at(1), "long", 2), await Producer.start(rig.at(1), "short", 2)];
    const committed = [];
    for (let round = 0; round < 20; round++) {
      expect(await long.send(`long ${round}`, place)).toBe(0);
      await short.transact(valueAt(round), round % 3 !== 0, place);
      if (round % 3 !== 0) committed.push(valueAt(round));
    }
    await rig.settle();
    expect(rig.keys()).toEqual([]);
    expect(await long.end(false)).toBe(0);
    await rig.settle();
    expect(rig.partition().log.segments.length).toBe(1);
    for (const maxBytes of [1, 400, MIB]) expect(await readCommitted(rig.at(1), place, maxBytes)).toEqual(committed);
  }));

test("a store that hangs delays no produce, no local read and no other partition of the same fetch", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], TIERED);
    await rig.createTopic("plain", [1]);
    await rig.fill(12);
    const heal = rig.interfere(() => ({ delayMs: 20_000, fail: "before" }));
    await rig.fill(12);
    await rig.write(1, "plain", ["at once"]);
    const { scheduler } = rig.world;
    const beforeMs = scheduler.nowMs;
    const topics = [TOPIC, "plain"].map((topic) => ({
      topic,
      partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: MIB }],
    }));
    const { responses } = await rig.at(1).call(Fetch, 12, { maxWaitMs: 5000, minBytes: 1, isolationLevel: 0, topics });
    expect(responses.map(({ partitions: [it] }) => [it!.error, valuesIn(it!.records!)])).toEqual([
      [0, []],
      [0, ["at once"]],
    ]);
    expect(await rig.readAll(1, 10)).toEqual(valuesBetween(10, 24));
    expect(await rig.offsets()).toEqual({ earliest: 0, local: 10, tiered: 9, pending: 10 });
    expect(scheduler.nowMs - beforeMs).toBeLessThan(400);
    const search = {
      replicaId: -1,
      timeoutMs: 300,
      topics: [{ name: TOPIC, partitions: [{ partitionIndex: 0, timestamp: 1 }] }],
    };
    const found = await rig.at(1).call(ListOffsets, 10, search);
    expect(found.topics[0]!.partitions[0]!.error).toBe(Errors.REQUEST_TIMED_OUT);

    heal();
    // The fetch that waits through the failure and the retry is answered by the download.
    expect(valuesIn((await read(rig.at(1), TOPIC, { maxWaitMs: 100_000 })).records!)[0]).toBe(valueAt(0));
    await rig.settle();
    expect(await rig.offsets()).toMatchObject({ local: 20 });
    expect(rig.logged(1).filter((line) => /is not being uploaded|cannot be read for now/.test(line))).toHaveLength(2);
  }));

test.each([
  ["a base offset in a segment", ".log", 7, Errors.CORRUPT_MESSAGE, "is damaged between bytes 0 and"],
  ["an index", ".index", 30, Errors.CORRUPT_MESSAGE, "fails its checksum"],
  ["the loss of a segment", ".log", -1, Errors.KAFKA_STORAGE_ERROR, "There is no object"],
])("damage to %s is named and never served, and the rest stays readable", (_what, suffix, at, error, words) =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], TIERED);
    await rig.fill(12);
    const [key] = rig.keys(suffix);
    const object = rig.bucket.objects.get(key!)!;
    const flip = () => (at < 0 ? undefined : (object.bytes[at]! ^= 1));
    flip();
    if (at < 0) rig.bucket.objects.delete(key!);
    expect(await rig.fetch(1, TOPIC)).toMatchObject({ error, values: [] });
    expect(rig.logged(1).join("\n")).toContain(words);
    expect(await rig.readAll(1, 5)).toEqual(valuesBetween(5, 12));
    flip();
    rig.bucket.objects.set(key!, object);
    await rig.settle();
    expect(await rig.readAll()).toEqual(valuesBetween(0, 12));
  }),
);

test("more readers than the cache has room for stay within it, and each block is downloaded once", () =>
  inTiers(
    1,
    async (rig) => {
      const partitionCount = 40;
      const client = rig.at(1);
      await createTopic(client, TOPIC, partitionCount, { ...TIERED, "local.retention.bytes": 0 });
      const offsets = Array.from({ length: partitionCount }, () => 0);
      for (const index of offsets.keys()) {
        for (let i = 0; i < 6; i++) await append(client, TOPIC, buildBatch([{ value: valueAt(i) }]), index);
      }
      await rig.settle();
      const { tiering } = rig.services(1);
      while (offsets.some((offset) => offset < 6)) {
        const partitions = offsets.map((fetchOffset, partition) => ({
          partition,
          fetchOffset,
          partitionMaxBytes: 200,
        }));
        const topics = [{ topic: TOPIC, partitions }];
        const { responses } = await client.call(Fetch, 12, { maxWaitMs: 500, minBytes: 1, isolationLevel: 0, topics });
        for (const { partitionIndex, records } of responses[0]!.partitions) {
          for (const value of valuesIn(records!)) expect(value).toBe(valueAt(offsets[partitionIndex]!++));
        }
        expect(tiering.cachedBytes).toBeLessThanOrEqual(MIB);
      }
      expect(tiering.counts.downloadedBytes).toBe(tiering.counts.uploadedBytes);
    },
    { "remote.log.reader.cache.bytes": MIB },
  ));

test("a reader that goes on in order waits for a slow store far less than once a block", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], TIERED);
    await rig.fill(100);
    rig.interfere(() => ({ delayMs: 100 }));
    const beforeMs = rig.world.scheduler.nowMs;
    expect(await rig.readAll(1, 0, 200)).toEqual(valuesBetween(0, 100));
    // One after another, 19 indexes and 57 blocks would take 15 s.
    expect(rig.world.scheduler.nowMs - beforeMs).toBeLessThan(4000);
  }));

test("readers that leave with the cache full of their blocks hold the next one up for seconds only", () =>
  inTiers(
    1,
    async (rig) => {
      const partitionCount = 17;
      const client = rig.at(1);
      await createTopic(client, TOPIC, partitionCount, { ...TIERED, "local.retention.bytes": 0 });
      for (let index = 0; index < partitionCount; index++) {
        for (let i = 0; i < 2; i++) await append(client, TOPIC, buildBatch([{ value: valueAt(i) }]), index);
      }
      await rig.settle();
      for (let partition = 0; partition < partitionCount; partition++) {
        const topics = [{ topic: TOPIC, partitions: [{ partition, fetchOffset: 0, partitionMaxBytes: 1 }] }];
        const { responses } = await client.call(Fetch, 12, { maxWaitMs: 6000, minBytes: 1, isolationLevel: 0, topics });
        expect(valuesIn(responses[0]!.partitions[0]!.records!)).toEqual([valueAt(0)]);
        expect(rig.services(1).tiering.cachedBytes).toBeLessThanOrEqual(MIB);
      }
    },
    { "remote.log.reader.cache.bytes": MIB },
  ));

test("a topic that was once compacted reads from every offset as it did before its upload", () =>
  inTiers(1, async (rig) => {
    const client = rig.at(1);
    const endOffset = 41;
    await rig.createTopic(TOPIC, [1], PLAIN);
    for (let offset = 0; offset < endOffset; offset++) {
      const key = [2, 7, 8, 21, 33].includes(offset) ? `once ${offset}` : "often";
      await append(client, TOPIC, buildBatch([{ key, value: valueAt(offset), timestampMs: rig.machine(1).nowMs() }]));
    }
    await rig.alter({ "cleanup.policy": "compact" });
    await rig.settle(60_000);
    const readFromEach = async () => {
      const reads = [];
      for (let offset = 0; offset < endOffset; offset++) reads.push(await rig.readAll(1, offset, 1));
      return reads;
    };
    const before = await readFromEach();
    expect(before[0]).toEqual([2, 7, 8, 21, 33, 39, 40].map(valueAt));
    await rig.alter({ ...TIERED, "cleanup.policy": "delete" });
    expect(await rig.offsets()).toMatchObject({ earliest: 0, local: 40 });
    expect(await readFromEach()).toEqual(before);
  }));

test("a broker that stops ends the searches by time that wait for its store", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], TIERED);
    await rig.fill(12);
    rig.interfere(() => ({ fail: "before" }));
    const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, timestamp: 1 }] }];
    const search = rig.at(1).call(ListOffsets, 10, { replicaId: -1, timeoutMs: 3_600_000, topics });
    await rig.settle();
    const [found] = await Promise.all([search, rig.stop(1)]);
    expect(found.topics[0]!.partitions[0]!.error).toBe(Errors.REQUEST_TIMED_OUT);
  }));

test("a reply that is slow to leave keeps its bytes while the cache reuses its memory", () =>
  inTiers(
    1,
    async (rig) => {
      await rig.createTopic(TOPIC, [1], TIERED);
      await rig.fill(100);
      await read(rig.at(1), TOPIC, { partitionMaxBytes: 1 });
      const range = { offset: 0, endOffset: 1, maxBytes: MIB, atLeastOne: true, readsCommitted: false };
      const slow = rig.services(1).tiering.read(rig.partition().log, range);
      assert(slow.kind === "records");
      const bytes = Buffer.alloc(slow.records.length);
      slow.records.copyTo(bytes, 0, 0, 10);
      expect(await rig.readAll(1, 0, 200)).toEqual(valuesBetween(0, 100));
      slow.records.copyTo(bytes, 10, 10, bytes.length - 10);
      expect(valuesIn(bytes)).toEqual([valueAt(0)]);
    },
    { "remote.log.reader.cache.bytes": MIB },
  ));
