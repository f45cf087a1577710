// Each client writes in each codec, and every client reads that back.
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Client } from "../../../src/client.ts";
import { COMPRESSIONS } from "../../../src/protocol/compression/names.ts";
import { type BrokerProcess, spawnBroker } from "../../support/broker-process.ts";
import { run } from "../../support/child.ts";
import { type Program, startFranzGo, startJavaClient } from "./program.ts";
import { createTopic, storedBatches } from "../../support/stored.ts";

interface Message {
  key: Buffer | null;
  value: Buffer | null;
  headers: { key: string; value: Buffer | null }[];
}

const text = (value: string) => Buffer.from(value);
const base64 = (bytes: Buffer | null) => bytes?.toString("base64") ?? null;
const inJson = <M extends Message>(message: M) => ({
  ...message,
  key: base64(message.key),
  value: base64(message.value),
  headers: message.headers.map(({ key, value }) => ({ key, value: base64(value) })),
});

// Clients send a batch uncompressed when it would not shrink, so every record carries something that does.
const HEADERS = [
  { key: "padding", value: text("pad ".repeat(100)) },
  { key: "twice", value: text("1") },
  { key: "twice", value: text("2") },
  { key: "null", value: null },
];

/** What kcat's command line can express: text, with the same headers throughout, and nothing empty. */
const TEXT_MESSAGES: Message[] = [
  { key: text("key"), value: text("value") },
  { key: null, value: text("no key") },
  { key: text("tombstone"), value: null },
  { key: text("é☃"), value: text("larger than one block of any codec ".repeat(9000)) },
].map((message) => ({ ...message, headers: HEADERS }));

const MESSAGES = [
  ...TEXT_MESSAGES,
  { key: null, value: null, headers: HEADERS },
  { key: text(""), value: text(""), headers: [...HEADERS, { key: "", value: text("") }] },
  { key: Buffer.of(0, 1, 2), value: text("a".repeat(500)), headers: [] },
].map((message, i) => ({ ...message, timestampMs: Date.now() - (i % 3) * 1000 }));

let broker: BrokerProcess;
const programs: Record<string, Program> = {};

beforeAll(async () => {
  broker = await spawnBroker();
  programs["Java"] = await startJavaClient();
  programs["franz-go"] = await startFranzGo();
});
afterAll(async () => {
  await Promise.all(Object.values(programs).map((program) => program.stop()));
  await broker?.stop();
});

const kcat = (args: string[], input?: string) => run("kcat", ["-b", broker.bootstrap, ...args], { input });

async function readWithKcat(topic: string) {
  const { stdout } = await kcat(["-C", "-t", topic, "-e", "-J", "-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10"]);
  const bytes = (value: string | null) => (value === null ? null : text(value));
  return stdout
    .trimEnd()
    .split("\n")
    .map((line) => {
      const { offset, ts, key, payload, headers: flat = [] } = JSON.parse(line);
      const headers = Array.from({ length: flat.length / 2 }, (_, i) => ({
        key: flat[2 * i],
        value: bytes(flat[2 * i + 1]),
      }));
      return inJson({ offset, timestampMs: ts, key: bytes(key), value: bytes(payload), headers });
    });
}

async function expectEveryoneReads(topic: string, compression: string, messages: Message[]) {
  const batches = await storedBatches(broker.bootstrap, topic);
  expect(new Set(batches.map((batch) => batch.compression))).toEqual(new Set([compression]));
  const stored = batches.flatMap((batch) => batch.records).map(inJson);
  expect(stored).toMatchObject(messages.map((message, offset) => ({ ...inJson(message), offset })));
  await Promise.all([
    ...Object.entries(programs).map(async ([name, program]) => {
      expect(await program.ask("consume", { bootstrap: broker.bootstrap, topic }), `read by ${name}`).toEqual(stored);
    }),
    readWithKcat(topic).then((read) => expect(read, "read by kcat").toEqual(stored)),
  ]);
}

async function writeWith(name: string, topic: string, compression: string) {
  const request = { bootstrap: broker.bootstrap, topic, compression, records: MESSAGES.map(inJson) };
  expect(await programs[name]!.ask("produce", request)).toEqual([...MESSAGES.keys()]);
}

describe.each(COMPRESSIONS)("%s", (compression) => {
  test.each(["Java", "franz-go"])("written by %s", async (name) => {
    const topic = `${name}-${compression}`;
    await createTopic(broker.bootstrap, topic);
    await writeWith(name, topic, compression);
    await expectEveryoneReads(topic, compression, MESSAGES);
  });

  test("written by tailrace/client", async () => {
    const topic = `tailrace-${compression}`;
    const client = new Client({ bootstrap: broker.bootstrap });
    await client.producer({ compression }).send(MESSAGES.map((message) => ({ ...message, topic })));
    await client.close();
    await expectEveryoneReads(topic, compression, MESSAGES);
  });

  test("written by kcat, to a topic created on demand", async () => {
    const topic = `kcat-${compression}`;
    const headers = HEADERS.flatMap(({ key, value }) => ["-H", value ? `${key}=${value.toString()}` : key]);
    const input = TEXT_MESSAGES.map(({ key, value }) => `${key?.toString() ?? ""}|${value?.toString() ?? ""}\n`).join(
      "",
    );
    const options = ["-X", `compression.codec=${compression}`, "-X", "enable.idempotence=true"];
    await kcat(["-P", "-t", topic, "-K", "|", "-Z", ...options, ...headers], input);
    await expectEveryoneReads(topic, compression, TEXT_MESSAGES);
  });

  test("recompressed by the broker", async () => {
    const topic = `recompressed-${compression}`;
    await createTopic(broker.bootstrap, topic, {
      "compression.type": compression === "none" ? "uncompressed" : compression,
    });
    await writeWith("Java", topic, compression === "lz4" ? "zstd" : "lz4");
    await expectEveryoneReads(topic, compression, MESSAGES);
  });
});

test("tailrace/client gives each key the partition that Java gives it", async () => {
  const { bootstrap } = broker;
  const topic = "placed";
  const client = new Client({ bootstrap });
  await client.admin.createTopics([{ name: topic, partitions: 13 }]);
  const key = fc.oneof(fc.string({ unit: "binary", maxLength: 30 }), fc.string(), fc.uint8Array({ maxLength: 30 }));
  const keys = ["", "é".repeat(2000), ...fc.sample(key, { seed: 1, numRuns: 1000 })];
  const receipts = await client.producer().send(keys.map((key) => ({ topic, key, value: null })));
  await client.close();
  const request = { bootstrap, topic, keys: keys.map((key) => base64(Buffer.from(key))) };
  expect(receipts.map(({ partition }) => partition)).toEqual(await programs["Java"]!.ask("place", request));
});

test("the Java client had nothing to warn of", () => {
  expect(programs["Java"]!.warnings).toBe("");
});

test("kcat lists the cluster and looks up offsets by time", async () => {
  await createTopic(broker.bootstrap, "listed");
  await writeWith("franz-go", "listed", "none");
  const listing = JSON.parse((await kcat(["-L", "-J", "-t", "listed"])).stdout);
  expect(listing).toMatchObject({
    brokers: [{ name: broker.bootstrap }],
    topics: [{ topic: "listed", partitions: [{ partition: 0, leader: listing.brokers[0].id }] }],
  });
  expect((await kcat(["-Q", "-t", `listed:0:${MESSAGES[1]!.timestampMs}`])).stdout).toBe("listed [0] offset 0\n");
});
