import { expect, test } from "vitest";
import { Random } from "../simulation/world/random.ts";
import { eventually, loneSite } from "./site.ts";

const textsOf = ({ records }) => records.map(({ value }) => value.text);

async function readAll(read, query) {
  const texts: string[] = [];
  for (let page, { from } = query; !page?.isAtEnd; from = { cursor: page.cursor }) {
    page = await read("t", { ...query, from });
    texts.push(...textsOf(page));
  }
  return texts;
}

async function readAllBackward(read, query) {
  const texts: string[] = [];
  for (let from: unknown = "newest"; from;) {
    const page = await read("t", { ...query, from });
    texts.unshift(...textsOf(page));
    from = page.olderCursor && { cursor: page.olderCursor };
  }
  return texts;
}

test("what is produced comes back as it was: text as text, and the rest as base64", async () => {
  const { call, read, admin } = await loneSite();
  await admin.createTopics([{ name: "t", partitions: 2 }]);
  const text = "\ufeff<script>é😀\r\n";
  const headers = [
    { name: "h", value: { base64: "/wA=" } },
    { name: "h", value: null },
  ];
  const draft = { partition: 1, key: { text: "" }, value: { text }, headers };
  expect(await call("POST", "/topics/t/records", draft)).toEqual({ partition: 1, offset: 0 });
  const long = `x${"é".repeat(5000)}`;
  await call("POST", "/topics/t/records", { partition: 1, key: { text: long }, value: null });
  const [first, second] = (await read("t", { from: "oldest" })).records;
  expect(first).toMatchObject(draft);
  expect(second).toMatchObject({ value: null, key: { text: long.slice(0, 2048), sizeBytes: 10_001, isCut: true } });
  const { records } = await read("t", { partition: 1, from: { offset: 1 }, limit: 1, whole: true });
  expect(records).toMatchObject([{ offset: 1, key: { text: long, isCut: false } }]);
});

test.each([1, 7, 130])("pages over %i partitions give each match once, from either end", async (partitions) => {
  const { read, admin, client } = await loneSite();
  await admin.createTopics([{ name: "t", partitions }]);
  const random = new Random(partitions);
  const startMs = Date.now() - 10_000;
  const records = Array.from({ length: 1500 }, (_, i) => {
    return {
      topic: "t",
      partition: random.integer(0, partitions - 1),
      value: `${i % 50 === 3 ? "RÄRE" : "v"} ${i}`,
      timestampMs: startMs + i,
    };
  });
  const producers = [client.producer(), client.producer({ compression: "gzip" })];
  for (let at = 0, count; at < records.length; at += count) {
    count = random.integer(1, 200);
    await producers[random.integer(0, 1)].send(records.slice(at, at + count));
  }
  const all = records.map(({ value }) => value);
  const rare = all.filter((value) => value.startsWith("RÄRE"));
  // More partitions than one read covers take turns.
  const ordered = (texts: string[]) => (partitions > 100 ? texts.toSorted() : texts);
  expect(ordered(await readAll(read, { from: "oldest", limit: 97 }))).toEqual(ordered(all));
  expect(ordered(await readAll(read, { from: "oldest", limit: 7, filter: "räre" }))).toEqual(ordered(rare));
  expect(ordered(await readAll(read, { from: { timeMs: startMs + 1400 } }))).toEqual(ordered(all.slice(1400)));
  expect(await readAll(read, { from: { timeMs: startMs + 1500 } })).toEqual([]);
  const newest = await read("t", { from: "newest", limit: 60 });
  expect([textsOf(newest), newest.isCutShort]).toEqual([all.slice(-60), false]);
  expect(textsOf(await read("t", { from: "newest", limit: 5, filter: "räre" }))).toEqual(rare.slice(-5));
  expect(await readAllBackward(read, { limit: 97 })).toEqual(all);
  expect(await readAllBackward(read, { limit: 7, filter: "räre" })).toEqual(rare);
  const second = await read("t", { from: { cursor: newest.olderCursor }, limit: 9 });
  expect(ordered(await readAll(read, { from: { cursor: second.cursor } }))).toEqual(ordered(all.slice(-60)));
  const none = await read("t", { from: "newest", filter: "absent" });
  expect(none).toMatchObject({ records: [], isCutShort: false, scanned: 1500, olderCursor: null });
});

test("a cursor follows new records, also into new partitions, and dies with its topic", async () => {
  const { read, send, admin, client } = await loneSite();
  await admin.createTopics([{ name: "t" }]);
  const producer = client.producer();
  await producer.send({ topic: "t", value: "old" });
  const from = { cursor: (await read("t", { from: "newest" })).cursor };
  expect(await read("t", { from, waitMs: 30 })).toMatchObject({ records: [], isAtEnd: true });
  const waiting = read("t", { from, waitMs: 20_000 });
  await producer.send({ topic: "t", value: "new" });
  expect(textsOf(await waiting)).toEqual(["new"]);
  await admin.growTopics([{ name: "t", partitions: 2 }]);
  await send("POST", "/topics/t/records", { partition: 1, value: { text: "newer" } });
  expect(textsOf(await read("t", { from }))).toEqual(["new", "newer"]);
  await admin.deleteTopics(["t"]);
  await admin.createTopics([{ name: "t" }]);
  expect((await send("POST", "/topics/t/read", { from })).status).toBe(400);
});

test("records of aborted and open transactions, and deleted ones, are not shown", async () => {
  const { read, admin, client } = await loneSite();
  const producer = client.producer({ transactionalId: "tx" });
  const write = (values: string[], then = async () => {}) =>
    producer.transaction(async (transaction) => {
      for (const value of values) await transaction.send({ topic: "t", value });
      await then();
    });
  await write(["deleted", "a"]);
  await expect(write(Array(9).fill("x"), () => Promise.reject(new Error("no")))).rejects.toThrow("no");
  await write(["b"]);
  await admin.deleteRecords([{ topic: "t", partition: 0, offset: 1 }]);
  await write(["open"], async () => {
    await eventually(async () => expect(await readAll(read, { from: "oldest", limit: 1 })).toEqual(["a", "b"]));
    expect(textsOf(await read("t", { from: "newest" }))).toEqual(["a", "b"]);
    expect(await readAllBackward(read, { limit: 1 })).toEqual(["a", "b"]);
  });
});

test("a search through more than one read may take says so, and goes on with its cursor", async () => {
  const { read, admin, client } = await loneSite();
  await admin.createTopics([{ name: "t", partitions: 3 }]);
  const filler = Array.from({ length: 60 }, (_, i) => ({ topic: "t", partition: i % 3, value: "x".repeat(900_000) }));
  const producer = client.producer({ compression: "gzip" });
  for (const record of [...filler, { topic: "t", value: "needle" }]) await producer.send(record);
  const first = await read("t", { from: "oldest", filter: "needle" });
  expect(first).toMatchObject({ records: [], isAtEnd: false, isCutShort: true });
  expect(await readAll(read, { from: { cursor: first.cursor }, filter: "needle" })).toEqual(["needle"]);
  expect(await read("t", { from: "newest", filter: "absent" })).toMatchObject({ records: [], isCutShort: true });
  await producer.send(filler);
  expect(await readAllBackward(read, { filter: "needle" })).toEqual(["needle"]);
  expect((await read("t", { from: "oldest", whole: true })).records).toHaveLength(3);
});

test("a huge value is searched across its slices, and masses of headers are only counted", async () => {
  const { read, client } = await loneSite();
  const headersOf = (count: number) => Array.from({ length: count }, () => ({ key: "h", value: null }));
  const producer = client.producer({ compression: "gzip" });
  await producer.send({
    topic: "t",
    value: `${"x".repeat(3 * 65_536 - 3)}Nädel${"x".repeat(9)}`,
    headers: headersOf(1001),
  });
  await producer.send(
    Array.from({ length: 300 }, (_, i) => ({ topic: "t", value: String(i), headers: headersOf(1000) })),
  );
  const { records } = await read("t", { from: "oldest", filter: "nÄdel" });
  expect(records).toMatchObject([{ offset: 0, headers: [], omittedHeaders: 1001 }]);
  const texts = await readAll(read, { from: { offset: 1 }, limit: 1000 });
  expect(texts).toEqual(Array.from({ length: 300 }, (_, i) => String(i)));
  expect((await readAllBackward(read, { limit: 50 })).slice(1)).toEqual(texts);
});

test("a search finds what lower case makes equal, and nothing in the bytes between a record's fields", async () => {
  const { read, client } = await loneSite();
  const values = ["5 \u212A", "\u0130ZM\u0130R", "ÜBER", "ΟΔΟΣ", "plain TEXT", "x".repeat(32), "x".repeat(41)];
  const producer = client.producer();
  for (const value of values) {
    await producer.send(["before", value, "after"].map((it) => ({ topic: "t", value: it })));
  }
  // A length of 41 is stored as the letter R.
  for (const filter of ["5 k", "zmi", "über", "οδος", "N t", "X".repeat(33), "rx"]) {
    const expected = values.filter((value) => value.toLowerCase().includes(filter.toLowerCase()));
    expect(expected).toHaveLength(filter === "rx" ? 0 : 1);
    expect(await readAll(read, { from: "oldest", filter })).toEqual(expected);
  }
});

test("only two characters outside ASCII have ASCII in their lower case, as the sieve assumes", () => {
  const disguised = [];
  for (let point = 0x80; point <= 0x10_ffff; point++) {
    if (/\p{ASCII}/u.test(String.fromCodePoint(point).toLowerCase())) disguised.push(point);
  }
  expect(disguised).toEqual([0x130, 0x212a]);
});

test("a search gets through partitions whose records differ in size by far, from either end", async () => {
  const { read, admin, client } = await loneSite();
  await admin.createTopics([{ name: "t", partitions: 250 }]);
  const producer = client.producer();
  const fill = (partition: number, count: number, value: string) =>
    producer.send(
      [`needle ${partition}`, ...Array(count).fill(value)].map((it) => ({ topic: "t", partition, value: it })),
    );
  for (const partition of [0, 150]) await fill(partition, 50, "x".repeat(500_000));
  for (const partition of [1, 120, 249]) await fill(partition, 5000, "x");
  await producer.send(Array.from({ length: 250 }, (_, partition) => ({ topic: "t", partition, value: "x" })));
  const needles = [0, 1, 120, 150, 249].map((partition) => `needle ${partition}`);
  expect((await readAllBackward(read, { filter: "needle" })).toSorted()).toEqual(needles);
  expect((await readAll(read, { from: "oldest", filter: "needle" })).toSorted()).toEqual(needles);
});
