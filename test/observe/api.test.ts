import { expect, test } from "vitest";
import { totalOf } from "../../src/api/observer/groups.ts";
import { addedUp } from "../../src/http/api/samples.ts";
import { eventually, loneSite } from "./site.ts";

const HOUR_MS = 3_600_000;

test("topics are made, configured, grown, listed and deleted", async () => {
  const { get, call, send, client } = await loneSite();
  expect(await get("/topics")).toEqual({ items: [], total: 0, missing: null });
  await call("POST", "/topics", { name: "Orders", partitions: 2, settings: { "cleanup.policy": "compact" } });
  await call("POST", "/topics", { name: "audit" });
  await client.producer().send(["a", "b", "c"].map((value) => ({ topic: "audit", value })));
  await call("PATCH", "/topics/Orders", { partitions: 5 });
  await call("PATCH", "/topics/Orders/settings", { set: { "retention.ms": "5000" }, unset: ["cleanup.policy"] });

  const names = async (query: string) => (await get(`/topics?${query}`)).items.map(({ name }) => name);
  expect(await names("order=records")).toEqual(["audit", "Orders"]);
  expect(await names("order=size&skip=1")).toEqual(["Orders"]);
  expect(await names("order=partitions&limit=1")).toEqual(["Orders"]);
  expect(await names("search=oRD")).toEqual(["Orders"]);
  expect(await get("/topics/audit")).toMatchObject({ records: 3, partitions: 1, cleanupPolicy: "delete" });
  expect((await get("/topics/Orders/settings")).settings).toContainEqual({
    name: "retention.ms",
    value: "5000",
    source: "topic",
    help: expect.any(String),
  });
  expect(await get("/cluster")).toMatchObject({ topics: 2, partitions: 6, brokers: [{ state: "up", leaders: 6 }] });

  expect((await send("POST", "/topics", { name: "audit" })).status).toBe(409);
  await call("DELETE", "/topics/audit");
  expect((await send("GET", "/topics/audit")).status).toBe(404);
});

test("a mistake gets a message that names it, and changes nothing", async () => {
  const { send, get, admin } = await loneSite();
  await admin.createTopics([{ name: "t" }]);
  const place = (topic: string, partition: number) => ({ topic, partition, offset: 0 });
  const mistakes: [string, unknown, number, RegExp][] = [
    ["GET /topics?limit=0", undefined, 400, /limit/],
    ["GET /topics?limit=1001", undefined, 400, /limit/],
    ["GET /topics?skip=-1", undefined, 400, /skip/],
    ["GET /topics?order=age", undefined, 400, /order/],
    ["GET /topics?serach=x", undefined, 400, /serach: there is no such field/],
    ["GET /group", undefined, 400, /name: it is missing/],
    ["GET /group?name=nobody", undefined, 404, /nobody/],
    ["POST /topics", "{", 400, /not JSON/],
    ["POST /topics", Buffer.from('{"name":"\xff"}', "latin1"), 400, /not JSON/],
    ["POST /topics", null, 400, /body/],
    ["POST /topics", { name: "a b" }, 400, /INVALID_TOPIC/],
    ["POST /topics", { name: "a", partitions: 1.5 }, 400, /partitions/],
    ["POST /topics", { name: "a", replicationFactor: 2 }, 400, /REPLICATION_FACTOR/],
    ["POST /topics", { name: "a", settings: { nonsense: "1" } }, 400, /nonsense/],
    ["POST /topics", { name: "a", settings: { constructor: "1" } }, 400, /constructor/],
    ["POST /topics", { name: "a", settings: ["x"] }, 400, /settings/],
    ["POST /topics", { name: "x".repeat(40_000) }, 400, /name/],
    ["PATCH /topics/t", { partitions: 1 }, 400, /INVALID_PARTITIONS/],
    ["PATCH /topics/t/settings", { set: { "retention.ms": "soon" } }, 400, /retention.ms/],
    ["POST /topics/t/read", { from: "middle" }, 400, /from/],
    ["POST /topics/t/read", { from: { cursor: "abc" } }, 400, /cursor/],
    ["POST /topics/t/read", { from: "oldest", partition: 1 }, 404, /last partition of t is 0/],
    ["POST /topics/t/records", { value: { base64: "a b" } }, 400, /padded base64/],
    ["POST /topics/t/records", { value: { text: "\ud800" } }, 400, /value/],
    ["POST /topics/t/records", { value: { text: "x".repeat(2_000_000) } }, 413, /./],
    ["POST /topics/t/records", { value: { text: "x".repeat(5_000_000) } }, 413, /body/],
    ["POST /topics/u/records", { value: null }, 404, /no topic "u"/],
    ["POST /group/preview?name=g", { to: "latest" }, 400, /name a topic/],
    ["POST /group/preview?name=g", { topic: "t", to: { shiftBy: 1 } }, 400, /no offset to shift/],
    ["PUT /group/offsets?name=g", { offsets: [place("t", 0), place("t", 9)] }, 404, /last partition/],
  ];
  for (const [route, body, status, message] of mistakes) {
    const [method, path] = route.split(" ");
    expect(await send(method, path, body), route).toMatchObject({
      status,
      body: { error: { message: expect.stringMatching(message) } },
    });
  }
  expect((await get("/topics")).items).toMatchObject([{ name: "t", records: 0 }]);
  expect((await get("/groups")).items).toEqual([]);
});

test("a partition's picture has its segments and its groups, a page at a time", async () => {
  const { get, admin, client } = await loneSite();
  await admin.createTopics([{ name: "t", partitions: 30, configs: { "segment.bytes": 1 << 20, "segment.ms": 1 } }]);
  const producer = client.producer();
  const startMs = Date.now() - 1000;
  for (let i = 0; i < 70; i++)
    await producer.send({ topic: "t", partition: 27, value: "v", timestampMs: startMs + 5 * i });
  await admin.setGroupOffsets("g", [{ topic: "t", partition: 27, offset: 4 }]);
  const { items, total } = await get("/topics/t/partitions?skip=27&limit=2");
  expect([total, ...items.map(({ partition }) => partition)]).toEqual([30, 27, 28]);
  expect(items[0]).toMatchObject({
    replicas: [{ isInSync: true, isOffline: false, endOffset: 70 }],
    log: { startOffset: 0, highWatermark: 70, endOffset: 70 },
    groups: [{ group: "g", offset: 4 }],
  });
  expect(items[0].log.local).toHaveLength(35);
  expect(items[0].log.local.at(-1)).toEqual({ baseOffset: 68, endOffset: 70, count: 2, sizeBytes: 138 });
  expect((await get("/topics/t/partitions?troubled=true")).total).toBe(0);
});

test("lag is counted in records and in time, and a reset does what its preview says", async () => {
  const { get, call, send, admin, client } = await loneSite();
  const [name, query] = ['../a "group"', `name=${encodeURIComponent('../a "group"')}`];
  await admin.createTopics([{ name: "t", partitions: 2 }]);
  const producer = client.producer();
  const nowMs = Date.now();
  for (const hours of [4, 3, 2, 1]) {
    await producer.send({ topic: "t", partition: 0, value: "v", timestampMs: nowMs - hours * HOUR_MS });
  }
  await admin.setGroupOffsets(
    name,
    [0, 1].map((partition) => ({ topic: "t", partition, offset: 1 - partition })),
  );
  const lag = async () => {
    const [{ lag, lagMs }] = (await get("/groups?topic=t")).items;
    return [lag, Math.round(lagMs / HOUR_MS)];
  };
  expect(await lag()).toEqual([3, 3]);
  expect((await get("/groups?topic=other")).items).toEqual([]);
  await admin.deleteRecords([{ topic: "t", partition: 0, offset: 2 }]);
  expect(await lag()).toEqual([2, 2]);

  const preview = async (to) => (await call("POST", `/group/preview?${query}`, { to })).moves;
  expect((await preview({ offset: 99 }))[0]).toMatchObject({ previous: 1, offset: 4, lag: 0, isClamped: true });
  const moves = await preview({ timeMs: nowMs - 1.5 * HOUR_MS });
  expect(await lag()).toEqual([2, 2]);
  await call("PUT", `/group/offsets?${query}`, { offsets: moves });
  expect(await lag()).toEqual([1, 1]);
  expect((await get(`/group?${query}&skip=1`)).offsets).toMatchObject({ total: 2, items: [{ lag: 0, lagMs: 0 }] });
  await call("DELETE", `/group?${query}`);
  expect((await send("GET", `/group?${query}`)).status).toBe(404);
});

test.each(["classic", "consumer"] as const)("a %s group shows its members, and why it rebalanced", async (protocol) => {
  const { get, send, admin, client } = await loneSite();
  await admin.createTopics([{ name: "t", partitions: 2 }]);
  await client.producer().send({ topic: "t", partition: 0, value: "v", timestampMs: Date.now() - HOUR_MS });
  await admin.setGroupOffsets("g", [{ topic: "t", partition: 0, offset: 0 }]);
  const consumer = client.consumer({ group: "g", topics: ["t"], protocol, autoCommit: false });
  await consumer[Symbol.asyncIterator]().next();
  const detail = await get("/group?name=g");
  expect(detail).toMatchObject({
    summary: { type: protocol, members: 1, topics: ["t"], lag: 1 },
    members: [{ assignment: [{ topic: "t", partitions: [0, 1] }] }],
    offsets: {
      items: [
        { offset: 0, memberId: detail.members[0].memberId },
        { offset: null, endOffset: 0, lag: null },
      ],
    },
  });
  expect((await get("/cluster")).concerns).toContainEqual({
    severity: "warning",
    message: 'Group "g" is 60 minutes behind.',
    subject: { kind: "group", name: "g" },
  });
  const offsets = [{ topic: "t", partition: 0, offset: 1 }];
  expect((await send("PUT", "/group/offsets?name=g", { offsets })).status).toBe(409);
  await consumer.close();
  const reasons = (await get("/group?name=g")).rebalances.map(({ reason }) => reason);
  expect(reasons).toEqual([expect.stringMatching(/ left/), expect.stringMatching(/ joined/)]);
});

test("a transaction is listed while it is open, and its marker is no lag in time", async () => {
  const { get, admin, client } = await loneSite();
  await admin.createTopics([{ name: "t" }]);
  await client.producer({ transactionalId: "tx" }).transaction(async (transaction) => {
    await transaction.send({ topic: "t", value: "v" });
    expect(await get("/transactions")).toMatchObject({
      total: 1,
      missing: null,
      items: [{ transactionalId: "tx", state: "Ongoing", topics: [{ topic: "t", partitions: [0] }] }],
    });
  });
  await eventually(async () => expect((await get("/transactions")).total).toBe(0));
  await admin.setGroupOffsets("g", [{ topic: "t", partition: 0, offset: 1 }]);
  expect((await get("/groups")).items).toMatchObject([{ lag: 1, lagMs: 0 }]);
});

test.each([20, 100])("lag in time is found behind %i markers in a row", async (count) => {
  const { get, admin, client } = await loneSite();
  await admin.createTopics([{ name: "t" }]);
  let written = 0;
  const write = (_: unknown, n: number) =>
    client.producer({ transactionalId: `tx${n}` }).transaction(async (transaction) => {
      await transaction.send({ topic: "t", value: "v" });
      written++;
      await eventually(async () => expect(written).toBe(count));
    });
  await Promise.all(Array.from({ length: count }, write));
  await eventually(async () => expect((await get("/topics/t")).records).toBe(2 * count));
  await client.producer().send({ topic: "t", value: "late", timestampMs: Date.now() - 60_000 });
  await admin.setGroupOffsets("g", [{ topic: "t", partition: 0, offset: count }]);
  const [group] = (await get("/groups")).items;
  expect(group.lag).toBe(count + 1);
  expect(group.lagMs).toBeGreaterThanOrEqual(60_000);
});

test("a group that lags by an unknown time is not said to lag by none", () => {
  const read = { lag: 0, lagMs: 0 };
  expect(totalOf([read, { lag: 5, lagMs: -1 }])).toEqual({ lag: 5, lagMs: -1, unmeasured: 0 });
  expect(totalOf([read, { lag: 1, lagMs: 0 }]).lagMs).toBe(0);
});

test("samples begin at the first look, and show the traffic", async () => {
  const { get, client } = await loneSite();
  expect((await get("/samples")).samples).toEqual([]);
  const producer = client.producer();
  const sample = await eventually(async () => {
    await producer.send({ topic: "t", value: "v" });
    const found = (await get("/samples")).samples.find((it) => it.bytesInPerSecond > 0);
    expect(found).toBeDefined();
    return found;
  });
  expect(sample.timeMs % 1000).toBe(0);
  expect(sample.produceP99Ms).toBeGreaterThanOrEqual(sample.produceMedianMs);
  expect(sample.logBytes).toBeGreaterThan(0);
  expect((await get(`/samples?afterMs=${sample.timeMs + HOUR_MS}`)).samples).toEqual([]);
});

test("brokers' samples are added up as far as all of them have come", () => {
  const rates = { bytesInPerSecond: 1, bytesOutPerSecond: 2, recordsInPerSecond: 3, logBytes: 4 };
  const at = (timeMs: number, micros: number) => ({
    ...rates,
    timeMs,
    produceMedianMicros: -1,
    produceP99Micros: micros,
  });
  expect(addedUp([[at(1000, 500), at(2000, 500), at(3000, 500)], [at(2000, 1500)], []])).toMatchObject([
    { timeMs: 1000, bytesOutPerSecond: 2, produceMedianMs: null, produceP99Ms: 0.5 },
    { timeMs: 2000, bytesOutPerSecond: 4, produceMedianMs: null, produceP99Ms: 1.5 },
  ]);
});
