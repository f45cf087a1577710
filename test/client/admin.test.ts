import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Client } from "../../src/client.ts";
import { eventually, unique, useBroker } from "./rig/brokers.ts";

const site = useBroker();
let client: Client;
let admin: Client["admin"];
beforeAll(() => void ({ admin } = client = new Client({ bootstrap: site.bootstrap })));
afterAll(() => client.close());

/** A topic whose first partition has that many records, a second apart up to `nowMs`. */
async function filled(count: number, nowMs = Date.now()) {
  const topic = await site.createTopic({ partitions: 2 });
  const at = (n) => ({ topic, partition: 0, value: `${n}`, timestampMs: nowMs - (count - n) * 1000 });
  await client.producer().send(Array.from({ length: count }, (_, n) => at(n)));
  return [
    { topic, partition: 0 },
    { topic, partition: 1 },
  ];
}

describe("topics", () => {
  it("are seen as soon as they are created, grown or deleted", async () => {
    const name = unique("t");
    await admin.createTopics([{ name }], { validateOnly: true });
    expect(await admin.listTopics()).not.toContain(name);
    expect(await admin.createTopics([{ name, partitions: 2 }])).toEqual([
      { name, partitions: 2, replicationFactor: 1 },
    ]);
    expect(await admin.createTopics([{ name }], { ifNotExists: true })).toEqual([]);
    await admin.growTopics([{ name, partitions: 3 }]);
    const partitions = [0, 1, 2].map((partition) => ({ topic: name, partition, leader: 1, replicas: [1], isr: [1] }));
    expect(await admin.describeTopics([name])).toMatchObject([{ name, isInternal: false, partitions }]);
    await expect(admin.deleteTopics([name], { validateOnly: true } as never)).rejects.toThrow("no option validateOnly");
    expect(await admin.deleteTopics([name])).toEqual([name]);
    await expect(admin.describeTopics([name])).rejects.toMatchObject({
      code: "UNKNOWN_TOPIC_OR_PARTITION",
      retriable: false,
    });
  });

  it("are split over requests when they have more partitions than one may add", async () => {
    const topics = Array.from({ length: 30 }, () => ({ name: unique("t"), partitions: 400 }));
    expect(await admin.createTopics(topics, { validateOnly: true })).toMatchObject(topics);
  });

  it("are made even if another in the call is refused", async () => {
    const [bad, good] = [unique("t"), unique("t")];
    await expect(admin.createTopics([{ name: bad, replicationFactor: 5 }, { name: good }])).rejects.toMatchObject({
      code: "INVALID_REPLICATION_FACTOR",
      message: expect.stringContaining(bad),
    });
    await eventually(async () => expect(await admin.listTopics()).toContain(good));
  });
});

it("refuses arguments that it would misread, and stops at an abort", async () => {
  const topic = await site.createTopic();
  for (const call of [
    () => admin.createTopics([{ name: "t", numPartitions: 3 } as never]),
    () => admin.createTopics([{ name: "t" }, { name: "t", partitions: 2 }]),
    () => admin.deleteRecords([{ topic, partition: 0, offset: -1 }]),
    () => admin.setGroupOffsets("g", [{ topic, offset: 1 } as never]),
    () => admin.listOffsets([{ topic, partition: 0 }], "first" as never),
    () => admin.reassign([{ topic, partition: 0 } as never]),
  ]) {
    await expect(call()).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  }
  await expect(admin.listGroups({ signal: AbortSignal.abort() })).rejects.toMatchObject({ code: "ABORTED" });
});

it("changes settings, and says where each comes from", async () => {
  const topic = { type: "topic", name: await site.createTopic({ configs: { "retention.ms": "9000000" } }) } as const;
  const edits = { set: { "segment.ms": 7200000 }, unset: ["retention.ms"], append: { "cleanup.policy": "compact" } };
  await admin.alterConfigs([{ ...topic, ...edits }]);
  await eventually(async () => {
    const [entries] = await admin.describeConfigs([topic], { names: ["segment.ms", "retention.ms", "cleanup.policy"] });
    expect(entries.map(({ value, source }) => [value, source])).toEqual([
      ["delete,compact", "topic"],
      ["604800000", "default"],
      ["7200000", "topic"],
    ]);
  });
  await expect(admin.alterConfigs([{ ...topic, set: { nonsense: 1 } }])).rejects.toMatchObject({
    code: "INVALID_CONFIG",
  });

  const name = "message.max.bytes";
  const broker = { type: "broker", nodeId: 1 } as const;
  await admin.alterConfigs([{ type: "cluster", set: { [name]: 2_000_000 } }]);
  try {
    await eventually(async () =>
      expect(await admin.describeConfigs([broker], { names: [name] })).toMatchObject([
        [{ value: "2000000", source: "cluster" }],
      ]),
    );
  } finally {
    await admin.alterConfigs([{ type: "cluster", unset: [name] }]);
  }
});

it("finds offsets, and deletes records", async () => {
  const nowMs = Date.now();
  const partitions = await filled(10, nowMs);
  const offsets = async (target) => (await admin.listOffsets(partitions, target)).map(({ offset }) => offset);
  expect(await offsets("latest")).toEqual([10, 0]);
  expect(await offsets({ timestampMs: nowMs - 2500 })).toEqual([8, 0]);
  expect(await offsets({ timestampMs: nowMs })).toEqual([10, 0]);
  expect(await admin.deleteRecords([{ ...partitions[0], offset: 4 }])).toMatchObject([{ offset: 4 }]);
  expect(await offsets("earliest")).toEqual([4, 0]);
  await expect(admin.listOffsets([{ ...partitions[0], partition: 2 }], "latest")).rejects.toMatchObject({
    code: "UNKNOWN_TOPIC_OR_PARTITION",
  });
});

describe("groups", () => {
  it.each(["classic", "consumer"] as const)("of type %s show their members and lag", async (type) => {
    const [partitions, group] = [await filled(10), unique("g")];
    const consumer = client.consumer({ group, topics: [partitions[0].topic], protocol: type, autoCommit: false });
    for await (const record of consumer) {
      await consumer.commit(record);
      expect(await admin.listGroups()).toContainEqual({ group, type, state: expect.any(String) });
      const { members } = await admin.describeGroup(group);
      expect(members).toMatchObject([{ clientId: "tailrace", assignment: partitions }]);
      expect(await admin.groupLag(group)).toMatchObject([
        { offset: 1, endOffset: 10, lag: 9, memberId: members[0].memberId },
        { offset: null, endOffset: 0, lag: null },
      ]);
      const inUse = { code: "NON_EMPTY_GROUP" };
      await expect(admin.setGroupOffsets(group, [{ ...partitions[0], offset: 0 }])).rejects.toMatchObject(inUse);
      await expect(admin.deleteGroup(group)).rejects.toMatchObject(inUse);
      break;
    }
    await consumer.close();
    expect(await admin.describeGroup(group)).toMatchObject({ type, state: "Empty", members: [] });
  });

  it("have offsets set and deleted, and no lag for records that are gone", async () => {
    const [partitions, group] = [await filled(10), unique("g")];
    expect(await admin.groupOffsets(group)).toEqual([]);
    const offsets = partitions.map((partition) => ({ ...partition, offset: 0 }));
    await admin.setGroupOffsets(group, offsets);
    expect(await admin.groupOffsets(group)).toEqual(offsets);
    await admin.deleteGroupOffsets(group, [partitions[1]]);
    await admin.deleteRecords([{ ...partitions[0], offset: 7 }]);
    expect(await admin.groupLag(group)).toMatchObject([{ partition: 0, offset: 0, lag: 3 }]);
    await admin.deleteGroup(group);
    await expect(admin.describeGroup(group)).rejects.toMatchObject({ code: "GROUP_ID_NOT_FOUND" });
  });
});

it("describes the cluster and its directories", async () => {
  const [partition] = await filled(10);
  expect(await admin.describeCluster()).toMatchObject({
    brokers: [{ nodeId: 1, address: site.bootstrap, isFenced: false }],
  });
  const replicas = (await admin.describeLogDirs({ partitions: [partition] })).flatMap((dir) => dir.replicas);
  expect(replicas).toMatchObject([{ ...partition, isFuture: false }]);
  expect(replicas[0].sizeBytes).toBeGreaterThan(100);
  await expect(admin.moveToLogDir(1, "/no/such", [partition])).rejects.toMatchObject({ code: "LOG_DIR_NOT_FOUND" });
});
