import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { eventually, unique, useBroker } from "../rig/brokers.ts";
import { batchesOf } from "../producer/support.ts";
import { commandsFor, numbered } from "./tailrace.ts";

const site = useBroker();
const { argv, ok, json, attempt, start } = commandsFor(site);

const recordsOf = async (topic) =>
  (await ok(`consume ${topic} --to-end --json`))
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
const committed = async (group) => (await json(`groups describe ${group}`)).offsets[0]?.offset ?? 0;

describe("produce", () => {
  it.each(["none", "gzip", "snappy", "lz4", "zstd"])("keeps every byte, with compression %s", async (codec) => {
    const topic = await site.createTopic();
    const input = Buffer.concat([randomBytes(1_500_000), Buffer.from("\r\n\n")]);
    await ok(`produce ${topic} --delimiter \\n --compression ${codec}`, input);
    const options = { encoding: "buffer", maxBuffer: 2 * input.length } as const;
    const { stdout } = await promisify(execFile)(process.execPath, argv(`consume ${topic} --to-end`), options);
    expect(stdout.equals(input)).toBe(true);
  });

  it("takes text as Windows saves it", async () => {
    const topic = await site.createTopic();
    expect(await json(`produce ${topic}`, "\uFEFFé\r\n\r\na\rb\r\nlast")).toMatchObject({ records: 4 });
    expect(await ok(`consume ${topic} --to-end`)).toBe("é\n\na\rb\nlast\n");
  });

  it("sends keys, headers and nulls, and copies them through JSON", async () => {
    const [topic, copy] = [await site.createTopic(), await site.createTopic()];
    const input = Buffer.from("k\tv\tw\n\ngone\tNULL\nNULL\t\xff\n", "latin1");
    await ok(`produce ${topic} --key-separator \\t --header a=b=c --null-marker NULL`, input);
    const headers = [{ key: "a", value: "b=c" }];
    const records = await recordsOf(topic);
    expect(records).toMatchObject([
      { topic, partition: 0, offset: 0, key: "k", value: "v\tw", headers },
      { key: "gone", value: null },
      { key: null, value: { base64: "/w==" } },
    ]);
    expect(await ok(`consume ${topic} --from-beginning -n 2 --key-separator : --null-marker ~`)).toBe(
      "k:v\tw\ngone:~\n",
    );
    await ok(`produce ${copy} --json-input`, await ok(`consume ${topic} --to-end --json`));
    expect(await recordsOf(copy)).toEqual(records.map((record) => ({ ...record, topic: copy })));
  });

  it.each([
    ["--key-separator :", "a:1\nb:2\nc\nd:4\n"],
    ["--json-input", '{"value":"1"}\n{"value":"2"}\n{"value":3}\n{"value":"4"}\n'],
    ["--compression none", `1\n2\n${"x".repeat(3_000_000)}\n4\n`],
  ])("stops at a bad line with %s, and has sent just those before it", async (flags, input) => {
    const topic = await site.createTopic();
    const { code, stderr } = await attempt(`produce ${topic} ${flags}`, input);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/Line 3 .*\n2 records were written/)]);
    expect(await ok(`consume ${topic} --to-end`)).toBe("1\n2\n");
  });

  it("sends ever longer lines together, and still stops at the one that is too large", async () => {
    const topic = await site.createTopic({ configs: { "max.message.bytes": "600000" } });
    const lines = Array.from({ length: 1000 }, (_, index) => `${"x".repeat(5000 + index)}\n`).join("");
    const { code, stderr } = await attempt(`produce ${topic}`, `${lines}${"x".repeat(600_000)}\nafter\n`);
    expect([code, stderr]).toEqual([1, expect.stringContaining("Line 1001 is too large")]);
    expect((await ok(`consume ${topic} --to-end`)) === lines).toBe(true);
    expect((await batchesOf(site, topic)).length).toBeLessThan(500);
  });

  it("sends a line as soon as it is typed, and ends at Ctrl-C", async () => {
    const topic = await site.createTopic();
    const producer = start(`produce ${topic}`);
    producer.process.stdin.write("whole\nhal");
    expect(await ok(`consume ${topic} --from-beginning -n 1`)).toBe("whole\n");
    expect(await producer.end("SIGINT")).toMatchObject({ code: 130 });
    expect(await ok(`consume ${topic} --to-end`)).toBe("whole\n");
  });
});

describe("consume", () => {
  it("starts at an offset, near the end, at a time, or in one partition", async () => {
    const topic = await site.createTopic({ partitions: 2 });
    const timed = [0, 1, 2, 3].map((n) =>
      JSON.stringify({ value: `${n}`, timestampMs: Date.now() - (4 - n) * 600_000 }),
    );
    await ok(`produce ${topic} --partition 1 --json-input`, timed.join("\n"));
    const read = (flags) => ok(`consume ${topic} --to-end ${flags}`);
    expect(await read("--partition 1 --offset 1")).toBe(numbered(1, 4));
    expect(await read("--offset -1")).toBe("3\n");
    expect(await read("--time 25m")).toBe("2\n3\n");
    expect(await read("--partition 0")).toBe("");
    const { code, stderr } = await attempt(`consume ${topic} --partition 1 --offset 5`);
    expect([code, stderr]).toEqual([1, expect.stringContaining("from 0 to 4")]);
  });

  it("goes on in a group from just after what it printed", async () => {
    const [topic, group] = [await site.createTopic(), unique("g")];
    await ok(`produce ${topic}`, numbered(0, 100));
    expect(await ok(`consume ${topic} --group ${group} --from-beginning -n 7`)).toBe(numbered(0, 7));
    expect(await ok(`consume ${topic} --group ${group} --to-end`)).toBe(numbered(7, 100));
    expect(await ok(`consume ${topic} --group ${group} --to-end`)).toBe("");
  });

  it("commits and leaves its group at Ctrl-C", async () => {
    const [topic, group] = [await site.createTopic(), unique("g")];
    await ok(`produce ${topic}`, numbered(0, 3));
    const consumer = start(`consume ${topic} --group ${group} --from-beginning`);
    await consumer.printed(/2\n/);
    expect(await consumer.end("SIGINT")).toMatchObject({ code: 0 });
    expect(consumer.stderr).toBe("");
    expect(await json(`groups describe ${group}`)).toMatchObject({ members: [], lag: 0, offsets: [{ offset: 3 }] });
  });

  it("ends quietly at a closed pipe, and commits only what went into it", async () => {
    const [topic, group] = [await site.createTopic(), unique("g")];
    await ok(`produce ${topic}`, numbered(0, 3));
    const consumer = start(`consume ${topic} --group ${group} --from-beginning`);
    await consumer.printed(/2\n/);
    consumer.process.stdout.destroy();
    await ok(`produce ${topic}`, numbered(3, 6));
    expect(await consumer.exited).toMatchObject({ code: 0 });
    expect(consumer.stderr).toBe("");
    expect(await committed(group)).toBe(3);
  });

  it("ends at Ctrl-C while its reader is stalled, and skips nothing", async () => {
    const [topic, group] = [await site.createTopic(), unique("g")];
    await ok(`produce ${topic}`, numbered(0, 300_000));
    const consumer = start(`consume ${topic} --group ${group} --from-beginning`);
    consumer.process.stdout.pause();
    await eventually(() => expect(consumer.process.stdout.readableLength).toBeGreaterThan(0));
    const exited = new Promise((resolve) => consumer.process.once("exit", resolve));
    consumer.process.kill("SIGINT");
    expect(await exited).toBe(0);
    consumer.process.stdout.resume();
    await consumer.exited;
    expect(await committed(group)).toBeLessThan(Math.min(300_000, consumer.stdout.split("\n").length));
  });
});

it("measures producing, consuming and latency", async () => {
  const topic = await site.createTopic({ partitions: 2 });
  const produced = await json(`perf produce ${topic} --records 5000 --record-size 50`);
  expect(produced).toMatchObject({ records: 5000, bytes: 250_000 });
  expect(produced.latencyMs.p50).toBeLessThanOrEqual(produced.latencyMs.max);
  expect(await json(`perf consume ${topic}`)).toMatchObject({ records: 5000, bytes: 250_000 });
  expect(await ok(`perf latency ${topic} --records 20`)).toMatch(/^20 records .*\n.*p50 .*p99\.9 /);
});
