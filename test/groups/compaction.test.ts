// The internal topics are compacted as the broker creates them, and give the same state afterwards.
import { expect, test } from "vitest";
import { OFFSETS_TOPIC } from "../../src/groups/groups.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { ConsumerGroupDescribe } from "../../src/protocol/messages/consumer-group-describe.ts";
import { ConsumerGroupHeartbeat } from "../../src/protocol/messages/consumer-group-heartbeat.ts";
import { DeleteGroups } from "../../src/protocol/messages/delete-groups.ts";
import { ListGroups } from "../../src/protocol/messages/list-groups.ts";
import { OffsetCommit } from "../../src/protocol/messages/offset-commit.ts";
import { OffsetFetch } from "../../src/protocol/messages/offset-fetch.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { STATE_TOPIC } from "../../src/transactions/records.ts";
import { createTopic } from "../simulation/workload/requests.ts";
import { Site } from "../simulation/workload/site.ts";
import { simulate, type World } from "../simulation/world/world.ts";
import { fetchCommitted, Producer, readCommitted } from "../transactions/producer.ts";
import { commitRequest, consumerBeat, consumerJoin } from "./requests.ts";

const MIB = 2 ** 20;
const CLEANER_BACKOFF_MS = 15_000;
/** Nothing about compaction is set but the size of the segments. */
const SETTINGS = {
  "offsets.topic.num.partitions": 1,
  "offsets.topic.segment.bytes": MIB,
  "transaction.state.log.num.partitions": 1,
  "transaction.state.log.segment.bytes": MIB,
};

async function startSite(world: World, settings = {}) {
  const site = new Site(world, { ...SETTINGS, ...settings });
  site.catalog.reconcile = async () => {};
  await site.start();
  return { site, topic: { name: "t", id: (await createTopic(site.client, "t", 8)).topicId } };
}

/** What the topic holds before its last stable offset. */
async function storedBatches(site: Site, topic: string) {
  const batches: ReturnType<typeof readBatches> = [];
  for (let offset = 0; ; offset = batches.at(-1)!.lastOffset + 1) {
    const { records, lastStableOffset } = await fetchCommitted(site.client, [topic, 0], offset, 8 * MIB);
    if (offset >= lastStableOffset) return batches;
    batches.push(...readBatches(records!));
  }
}

const recordCount = async (site: Site, topic: string) =>
  (await storedBatches(site, topic)).flatMap(({ records }) => records).length;

test("offsets, open transactions and groups outlast compaction, and the removal of markers and tombstones", () =>
  simulate(1, async (world) => {
    const { site, topic } = await startSite(world, { "log.cleaner.delete.retention.ms": 1000 });
    const commit = (groupId: string, offsets: Record<number, number>, metadata = "") =>
      site.client.call(OffsetCommit, 9, commitRequest({ groupId }, topic, offsets, metadata));
    const fillSegments = async () => {
      await Promise.all(Array.from({ length: 600 }, (_, i) => commit("filler", { 0: i }, "x".repeat(4000))));
      await world.scheduler.sleep(2.5 * CLEANER_BACKOFF_MS);
    };
    const offsets = async (requireStable = true) => {
      const request = { groupId: "g", requireStable, topics: [{ name: "t", partitionIndexes: [0, 1, 2, 3, 4, 5] }] };
      const { topics } = await site.client.call(OffsetFetch, 7, request);
      return topics[0]!.partitions.map(({ error, committedOffset }) => (error ? -error : committedOffset));
    };
    const ended = await Producer.start(site.client, "ended", 2);
    const sendOffset = async (producer: Producer, index: number, offset: number) =>
      expect(await producer.sendOffset("g", ["t", index], offset)).toBe(Errors.NONE);
    await sendOffset(ended, 0, 1);
    await ended.end(true);
    await commit("g", { 0: 10, 1: 10, 2: 10, 3: 10, 4: 10, 5: 10 });
    await sendOffset(ended, 1, 11);
    await sendOffset(ended, 2, 12);
    await commit("g", { 2: 22 });
    await ended.end(true);
    await sendOffset(ended, 3, 13);
    await ended.end(false);
    await commit("deleted", { 0: 1 });
    await site.client.call(DeleteGroups, 2, { groupsNames: ["deleted"] });
    for (const memberId of ["a", "b"]) {
      await site.client.call(ConsumerGroupHeartbeat, 1, consumerJoin("left", memberId, ["t"]));
      await site.client.call(ConsumerGroupHeartbeat, 1, consumerBeat("left", memberId, -1));
    }
    const describe = () => site.client.call(ConsumerGroupDescribe, 1, { groupIds: ["left"] });
    const described = await describe();
    await fillSegments();
    const open = [
      await Producer.start(site.client, "commits", 1, 900_000),
      await Producer.start(site.client, "aborts", 2, 900_000),
    ];
    await sendOffset(open[0]!, 4, 14);
    await sendOffset(open[1]!, 5, 15);
    await fillSegments();

    const kept = await storedBatches(site, OFFSETS_TOPIC);
    // Of over 600. The segment in which the open transactions begin is left alone.
    expect(kept.flatMap(({ records }) => records).length).toBeLessThan(300);
    expect(kept.filter(({ control }) => control)).toHaveLength(2);
    expect(kept.flatMap(({ records }) => records).filter(({ value }) => value === null)).toEqual([]);
    await site.restart("power-cut");
    const unstable = -Errors.UNSTABLE_OFFSET_COMMIT;
    expect(await offsets()).toEqual([10, 11, 22, 10, unstable, unstable]);
    expect(await offsets(false)).toEqual([10, 11, 22, 10, 10, 10]);

    for (const producer of open) producer.client = site.client;
    expect([await open[0]!.end(true), await open[1]!.end(false)]).toEqual([0, 0]);
    await fillSegments();
    expect(await recordCount(site, OFFSETS_TOPIC)).toBeLessThan(300);
    await site.restart("power-cut");
    expect(await offsets()).toEqual([10, 11, 22, 10, 14, 10]);
    expect(await describe()).toEqual(described);
    const { groups } = await site.client.call(ListGroups, 0, {});
    expect(groups.map(({ groupId }) => groupId).sort()).toEqual(["filler", "g", "left"]);
    expect(site.logged("error")).toEqual([]);
  }));

test("a transaction that is open while its state is compacted can still commit after a power cut", () =>
  simulate(1, async (world) => {
    const { site } = await startSite(world);
    const open = await Producer.start(site.client, "open", 2, 900_000);
    await open.transact("aborted", false, ["t", 0]);
    await open.send("kept", ["t", 0]);
    const filler = await Producer.start(site.client, "f".repeat(30_000), 2);
    for (let i = 0; i < 100; i++) await filler.init();
    const described = [await open.describe(), await filler.describe()];
    await world.scheduler.sleep(2 * CLEANER_BACKOFF_MS);
    expect(await recordCount(site, STATE_TOPIC)).toBeLessThan(40);

    await site.restart("power-cut");
    open.client = filler.client = site.client;
    expect([await open.describe(), await filler.describe()]).toEqual(described);
    expect(await open.end(true)).toBe(Errors.NONE);
    await world.scheduler.sleep(100);
    expect(await readCommitted(site.client, ["t", 0])).toEqual(["kept"]);
  }));
