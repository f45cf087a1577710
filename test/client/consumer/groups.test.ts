import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { Kafka, logLevel } from "kafkajs";
import { describe, expect, onTestFinished, test } from "vitest";
import { Client, json, string } from "../../../src/client.ts";
import { startBroker } from "../../../src/index.ts";
import { CreatePartitions } from "../../../src/protocol/messages/create-partitions.ts";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { LeaveGroup } from "../../../src/protocol/messages/leave-group.ts";
import { ListGroups } from "../../../src/protocol/messages/list-groups.ts";
import { eventually, isKafka, unique, useBroker } from "../rig/brokers.ts";
import {
  drain,
  gate,
  means,
  numbered,
  partitionsOf,
  PROTOCOLS,
  published,
  quick,
  range,
  take,
  takeValues,
} from "./means.ts";

const site = useBroker();
const { client, committed, consumer, write } = means(site);

const listed = async (group: string) =>
  (await site.call(ListGroups, 5, {})).groups.find(({ groupId }) => groupId === group);

/** A new group, and a topic with so many records in each partition. */
async function setUp(partitions: number, records: number) {
  const topic = await site.createTopic({ partitions });
  for (const partition of records > 0 ? range(0, partitions) : [])
    await write(topic, numbered(0, records), { partition });
  return { topic, group: unique("group") };
}

describe("what is committed", () => {
  async function reading(options = {}) {
    const { topic, group } = await setUp(1, 10);
    const reader = consumer({ group, topics: [topic], commitIntervalMs: 10, maxWaitMs: 20, ...options });
    const offset = async () => (await committed(group, topic))[0];
    return { topic, group, reader, offset, onClose: () => reader.close().then(offset) };
  }

  test("never the record that the handler holds, however long it takes", async () => {
    const { reader, offset, onClose } = await reading();
    const { open, opened } = gate();
    const { ended } = drain(reader, (value) => value === "3" && opened);
    await eventually(async () => expect(await offset()).toBe(3));
    await sleep(100);
    expect(await onClose()).toBe(3);
    open();
    await ended;
    expect(await offset()).toBe(3);
  });

  test("not the record at a throw or a break, which the next loop gets again", async () => {
    const { reader, onClose } = await reading();
    await expect(drain(reader, (value) => value === "2" && Promise.reject(new Error("no"))).ended).rejects.toThrow(
      "no",
    );
    const again = [];
    for await (const { value } of reader) if (again.push(value) === 3) break;
    expect(again).toEqual(["2", "3", "4"]);
    expect(await onClose()).toBe(4);
  });

  test("as much of a batch as was marked finished", async () => {
    const { reader, onClose } = await reading();
    for await (const { records } of reader.batches()) {
      reader.finish(records[5]!);
      break;
    }
    for await (const { records } of reader.batches()) {
      expect(records.map(({ value }) => value)).toEqual(numbered(6, 10));
      break;
    }
    expect(await onClose()).toBe(6);
  });

  test("up to a close from inside the handler", async () => {
    const { reader, offset } = await reading();
    await drain(reader, (value) => value === "4" && reader.close()).ended;
    expect(await offset()).toBe(4);
  });

  test("where a seek went, and not the record that was held during it", async () => {
    const { reader, onClose } = await reading();
    await drain(reader, (value) => value === "6" && reader.seek({ offset: 2 }).then(() => reader.stop())).ended;
    expect(await onClose()).toBe(2);
  });

  test("not an offset that a seek made up", async () => {
    const { reader, offset, onClose } = await reading();
    await take(reader, 3);
    await eventually(async () => expect(await offset()).toBe(3));
    await reader.seek({ offset: 1000 });
    await expect(take(reader, 1)).rejects.toMatchObject({ code: "OFFSET_OUT_OF_RANGE" });
    expect(await onClose()).toBe(3);
  });

  test("not a record that its deserializer rejected", async () => {
    const value = json((parsed) => (parsed === 7 ? expect.unreachable() : parsed));
    const { reader, onClose } = await reading({ value });
    await expect(take(reader, 10)).rejects.toMatchObject({ code: "DESERIALIZATION_FAILED" });
    expect(await onClose()).toBe(7);
  });

  test("a start at the end, before the first record is handed out", async () => {
    const { topic, reader, offset } = await reading({ from: "end", commitIntervalMs: 600_000 });
    let atFirst;
    const { ended } = drain(reader, async () => ((atFirst = await offset()), reader.stop()));
    await eventually(() => expect(reader.positions()).toMatchObject([{ offset: 10 }]));
    await write(topic, ["new"]);
    await ended;
    expect(atFirst).toBe(10);
  });

  test("nothing yet, so that going back leads to the end where it started", async () => {
    const { topic, reader } = await reading({ from: "end", autoCommit: false, commitIntervalMs: undefined });
    await reader.seek("committed");
    await write(topic, ["new"]);
    await take(reader, 1);
    await reader.seek("committed");
    expect(await takeValues(reader, 1)).toEqual(["new"]);
  });

  test("without autoCommit, only what is asked for", async () => {
    const { topic, reader, offset, onClose } = await reading({ autoCommit: false, commitIntervalMs: undefined });
    const records = await take(reader, 6);
    expect(await offset()).toBe(-1);
    await reader.commit(records.slice(0, 2));
    expect(await offset()).toBe(2);
    await reader.seek("committed");
    expect(await takeValues(reader, 2)).toEqual(["2", "3"]);
    await reader.commit();
    await take(reader, 2);
    await expect(reader.commit({ topic, partition: 1, offset: 0 })).rejects.toMatchObject({ code: "NOT_ASSIGNED" });
    expect(await onClose()).toBe(4);
  });

  test("with assigned partitions too, unless the group has members", async () => {
    const { topic, group } = await setUp(1, 10);
    const options = { group, partitions: [{ topic, partition: 0 }] };
    const first = consumer(options);
    await take(first, 4);
    await first.close();
    const second = consumer({ ...options, autoCommit: false });
    expect(await takeValues(second, 1)).toEqual(["4"]);
    await take(consumer({ group, topics: [topic] }), 1);
    await expect(second.commit()).rejects.toThrow("a group that has members");
  });

  test("with its leader epoch, so that a log which was cut back is noticed", async () => {
    const { topic, group, reader } = await reading({ autoCommit: false, commitIntervalMs: undefined });
    const [record] = await take(reader, 1);
    // As if five more records of that epoch had been read, and then lost.
    await reader.commit({ ...record!, offset: 14 });
    await reader.seek("committed");
    await expect(take(reader, 1)).rejects.toMatchObject({ code: "LOG_TRUNCATED", offset: 15 });
    await reader.close();
    const resumed = consumer({ group, topics: [topic], outOfRange: "end" });
    const { seen } = drain(resumed);
    await eventually(() => expect(resumed.positions()).toMatchObject([{ offset: 10 }]));
    await write(topic, ["new"]);
    await eventually(() => expect(seen).toEqual(["0:new"]));
  });

  test("nothing for a deleted topic, which does not hold up a close", async () => {
    const { topic, reader } = await reading({ commitIntervalMs: 600_000, protocol: "classic" });
    await take(reader, 3);
    await site.call(DeleteTopics, 5, { topicNames: [topic], timeoutMs: 10_000 });
    await expect(reader.close()).resolves.toBeUndefined();
  });
});

describe.each(PROTOCOLS)("under the %s protocol", (protocol) => {
  const member = (group: string, topics: string[] | RegExp, options = {}) =>
    consumer({ group, topics, maxWaitMs: 50, ...quick(protocol), ...options });

  test("a close commits and leaves, and the next member goes on from there", async () => {
    const { topic, group } = await setUp(1, 10);
    const first = member(group, [topic], { commitIntervalMs: 600_000 });
    expect(await takeValues(first, 4)).toEqual(numbered(0, 4));
    expect(await listed(group)).toMatchObject({ groupType: protocol });
    await first.close();
    expect(await listed(group)).toMatchObject({ groupState: "Empty" });
    expect(await takeValues(member(group, [topic]), 6)).toEqual(numbered(4, 10));
  });

  test("members come and go under load, and each record is handled once", async () => {
    const { topic, group } = await setUp(6, 400);
    const seen: string[][] = [];
    const owners = new Set<number>();
    const join = () => {
      const reader = member(group, [topic], {
        commitIntervalMs: 600_000,
        onAssigned: (partitions) =>
          partitions.forEach(({ partition }) => expect(owners.size).toBeLessThan(owners.add(partition).size)),
        onRevoked: (partitions) => partitions.forEach(({ partition }) => expect(owners.delete(partition)).toBe(true)),
      });
      const loop = drain(reader, () => isHurried || sleep(20));
      seen.push(loop.seen);
      return { reader, leave: () => (reader.stop(), loop.ended.then(() => reader.close())) };
    };
    let isHurried = false;
    const members = [];
    for (const count of [1, 2, 3]) {
      members.push(join());
      await eventually(() => members.forEach(({ reader }) => expect(partitionsOf(reader)).toHaveLength(6 / count)));
    }
    await members[0]!.leave();
    isHurried = true;
    await eventually(() => expect(new Set(seen.flat()).size).toBe(2400));
    expect(seen.flat()).toHaveLength(2400);
  });

  test("a handler that outlasts the session and a rebalance keeps its membership", async () => {
    const { topic, group } = await setUp(2, 3);
    const revocations = published("tailrace:consumer:revoke");
    const { open, opened } = gate();
    const options = { rebalanceTimeoutMs: 3000, ...(protocol === "classic" && { sessionTimeoutMs: 1200 }) };
    const slow = member(group, [topic], options);
    const first = drain(slow, () => opened);
    await eventually(() => expect(first.seen).toHaveLength(1));
    const quicker = member(group, [topic], options);
    const second = drain(quicker);
    await eventually(() => expect(second.seen).toHaveLength(3));
    expect([partitionsOf(slow), partitionsOf(quicker)].flat().sort((a, b) => a - b)).toEqual([0, 1]);
    open();
    await eventually(async () => expect(await committed(group, topic, 2)).toEqual([3, 3]));
    expect(new Set([...first.seen, ...second.seen]).size).toBe(6);
    expect(revocations.filter(({ isLost }) => isLost)).toEqual([]);
  });

  test("a loop that never waits lets commits through", async () => {
    const { topic, group } = await setUp(1, 2000);
    const commits = published("tailrace:consumer:commit");
    const reader = member(group, [topic], { commitIntervalMs: 10 });
    let last = 0;
    for await (const { offset } of reader) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
      last = offset;
      if (offset === 1999 || commits.some(({ offsets }) => offsets[0].offset > 0)) break;
    }
    expect(last).toBeLessThan(1999);
  });

  test("a pattern takes in new topics and new partitions", async () => {
    const prefix = unique("pattern");
    const { seen } = drain(member(unique("group"), new RegExp(`^${prefix}-\\d$`, "g"), { discoveryIntervalMs: 100 }));
    for (const suffix of ["x", "1", "2"])
      await write(await site.createTopic({ name: `${prefix}-${suffix}` }), [suffix]);
    await eventually(() => expect(seen.toSorted()).toEqual(["0:1", "0:2"]));
    const topics = [{ name: `${prefix}-1`, count: 2, assignments: null }];
    await site.call(CreatePartitions, 3, { topics, timeoutMs: 10_000, validateOnly: false });
    await write(`${prefix}-1`, ["more"], { partition: 1 });
    await eventually(() => expect(seen.toSorted()).toEqual(["0:1", "0:2", "1:more"]));
  });

  test("callbacks can seek and commit", async () => {
    const { topic, group } = await setUp(1, 10);
    const reader = member(group, [topic], {
      autoCommit: false,
      onAssigned: (partitions) => reader.seek({ offset: 5 }, partitions),
      onRevoked: () => reader.commit(),
    });
    expect(await takeValues(reader, 2)).toEqual(["5", "6"]);
    await reader.close();
    expect(await committed(group, topic)).toEqual([7]);
  });

  test("a close at any moment of the join leaves no member behind", async () => {
    const { topic } = await setUp(1, 0);
    for (let turns = 0, isAssigned = false; !isAssigned; turns = Math.ceil(turns * 1.2) + 1) {
      const group = unique("group");
      const joiner = member(group, [topic]);
      drain(joiner);
      for (let turn = 0; turn < turns; turn++) await setImmediate();
      isAssigned = joiner.positions().length > 0;
      await joiner.close();
      await sleep(20);
      await eventually(async () => expect((await listed(group))?.groupState ?? "Empty").toBe("Empty"), 3000);
    }
  });

  test("a callback that throws ends the consumer, which leaves", async () => {
    const { topic, group } = await setUp(1, 1);
    await expect(
      take(member(group, [topic], { onAssigned: () => Promise.reject(new Error("no")) }), 1),
    ).rejects.toThrow("no");
    await eventually(async () => expect(await listed(group)).toMatchObject({ groupState: "Empty" }));
  });

  test.each(["consumer", "client"])(
    "a failure that no loop has thrown comes from the %s's close, once",
    async (whose) => {
      const { topic, group } = await setUp(1, 1);
      const owner = new Client({ bootstrap: site.bootstrap });
      onTestFinished(() => owner.close().catch(() => {}));
      const onRevoked = () => Promise.reject(new Error("no"));
      const first = owner.consumer({ group, topics: [topic], ...quick(protocol), onRevoked });
      await take(first, 1);
      await site.call(LeaveGroup, 5, {
        groupId: group,
        members: [{ memberId: (await owner.admin.describeGroup(group)).members[0]!.memberId }],
      });
      await eventually(() => expect(first.positions()).toEqual([]));
      await sleep(50);
      await expect((whose === "client" ? owner : first).close()).rejects.toThrow("no");
      await first.close();
    },
  );

  test("a static member's partitions wait for it", async () => {
    const { topic, group } = await setUp(2, 0);
    const [one, other] = ["one", "other"].map((instanceId) => member(group, [topic], { instanceId }));
    for (const each of [one!, other!]) drain(each);
    await eventually(() => expect([one!, other!].map((each) => partitionsOf(each).length)).toEqual([1, 1]));
    const had = partitionsOf(one!);
    const assignments = published("tailrace:consumer:assign");
    await one!.close();
    const back = member(group, [topic], { instanceId: "one" });
    drain(back);
    await eventually(() => expect(assignments).toHaveLength(1));
    expect(partitionsOf(back)).toEqual(had);
  });

  test("a member that was removed loses its partitions, commits nothing for them, and joins again", async () => {
    const { topic, group } = await setUp(1, 5);
    const revocations = published("tailrace:consumer:revoke");
    const reader = member(group, [topic], { autoCommit: false, instanceId: "one" });
    const { seen } = drain(reader, async (value) => {
      if (value !== "2" || revocations.length > 0) return;
      await site.call(LeaveGroup, 5, { groupId: group, members: [{ memberId: "", groupInstanceId: "one" }] });
      await expect(reader.commit({ topic, partition: 0, offset: 2 })).rejects.toMatchObject({ code: "NOT_ASSIGNED" });
      expect(() => reader.progress()).toThrow("no longer");
    });
    await eventually(() => expect(seen).toEqual([0, 1, 2, 0, 1, 2, 3, 4].map((n) => `0:${n}`)));
    expect(revocations).toMatchObject([{ isLost: true }]);
    expect(await committed(group, topic)).toEqual([-1]);
  });
});

test.skipIf(isKafka)("falls back on the classic protocol for a group that cannot be converted", async () => {
  const { bootstrap, stop } = await startBroker({ config: { "group.consumer.migration.policy": "disabled" } });
  onTestFinished(stop);
  const own = client({ bootstrap });
  await own.admin.createTopics([{ name: "t", partitions: 2 }]);
  const options = { group: "g", topics: ["t"], value: string };
  const first = own.consumer({ ...options, ...quick("classic") });
  await first.seek("beginning");
  await expect(take(own.consumer({ ...options, protocol: "consumer" }), 1)).rejects.toMatchObject({
    code: "GROUP_ID_NOT_FOUND",
  });
  const second = own.consumer(options);
  drain(second);
  await eventually(() => expect([first, second].map((each) => partitionsOf(each).length)).toEqual([1, 1]));
});

test.each(["first", "second"])("shares a classic group with KafkaJS, joining %s", async (order) => {
  const { topic, group } = await setUp(4, 0);
  const peer = new Kafka({ brokers: [site.bootstrap], logLevel: logLevel.NOTHING }).consumer({
    groupId: group,
    heartbeatInterval: 50,
    maxWaitTimeInMs: 50,
  });
  onTestFinished(() => peer.disconnect());
  let theirs: number[] = [];
  peer.on(peer.events.GROUP_JOIN, ({ payload }) => (theirs = payload.memberAssignment[topic] ?? []));
  const ours = consumer({ group, topics: [topic], ...quick("classic") });
  if (order === "first") await ours.seek("beginning");
  await peer.subscribe({ topic });
  await peer.run({ eachMessage: async () => {} });
  drain(ours);
  await eventually(() => {
    expect(theirs).toHaveLength(2);
    expect([...theirs, ...partitionsOf(ours)].sort((a, b) => a - b)).toEqual([0, 1, 2, 3]);
  });
});
