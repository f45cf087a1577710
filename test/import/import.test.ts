import { existsSync, readdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "@node-rs/crc32";
import { describe, expect, onTestFinished, test } from "vitest";
import { crc32c } from "../../src/base/crc32c.ts";
import { realDisk } from "../../src/host/disk.ts";
import { startBroker } from "../../src/index.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { InitProducerId } from "../../src/protocol/messages/init-producer-id.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { buildMarker } from "../../src/protocol/records/marker.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { encodeRecord } from "../../src/transactions/records.ts";
import { partitionSetOf } from "../../src/transactions/partition-set.ts";
import { run } from "../support/child.ts";
import { append, FETCH_VERSION, fetchBody, read } from "../support/records.ts";
import { tailraceLog } from "../support/stored-log.ts";
import { WireClient } from "../support/wire-client.ts";
import { fingerprint, tailraceImport } from "./command.ts";
import {
  batch,
  CLEAN,
  type Files,
  idOf,
  kafkaDirectory,
  kraft,
  metadataBatches,
  named,
  startsAt,
  syncedTo,
  topic,
} from "./kafka-directory.ts";
import { temporaryFolder } from "../support/folder.ts";

async function started(dataDir: string) {
  const broker = await startBroker({ dataDir });
  const client = await WireClient.connect(broker.bootstrap);
  onTestFinished(() => client.close().then(broker.stop));
  /** The start, the values and the end of t-0. */
  const contents = async () => {
    const { logStartOffset, highWatermark } = await read(client, "t", { fetchOffset: await startOf() });
    const values = [];
    for (let fetchOffset = logStartOffset; fetchOffset < highWatermark;) {
      const batches = readBatches((await read(client, "t", { fetchOffset })).records!);
      values.push(
        ...batches.flatMap((it) => it.records).flatMap((it) => (it.offset < fetchOffset ? [] : String(it.value))),
      );
      fetchOffset = (batches.at(-1)?.lastOffset ?? Infinity) + 1;
    }
    return [logStartOffset, ...values, highWatermark].join(" ");
  };
  const startOf = async () => {
    let offset = 0;
    while (offset < 50 && (await read(client, "t", { fetchOffset: offset })).error === Errors.OFFSET_OUT_OF_RANGE)
      offset++;
    return offset;
  };
  return { client, contents };
}

async function imported(sources: string[], ...flags: string[]) {
  const dataDir = join(temporaryFolder(), "new");
  const before = sources.map(fingerprint);
  const { code, stdout, stderr } = await tailraceImport(sources, dataDir, ...flags);
  expect(sources.map(fingerprint)).toEqual(before);
  return { code, dataDir, output: stdout + stderr };
}

async function served(sources: string[], ...flags: string[]) {
  const { code, dataDir, output } = await imported(sources, ...flags);
  expect(code, output).toBe(0);
  expect((await tailraceLog("verify", dataDir)).stdout).toMatch(/^\d+ partition.*no damage/);
  return { output, ...(await started(dataDir)) };
}

function flipped(bytes: Buffer): Buffer {
  bytes[bytes.length - 2]! ^= 1;
  return bytes;
}

function oldMessage(offset: number): Buffer {
  const fields = Buffer.concat([Buffer.from("0000ffffffff00000002", "hex"), Buffer.from(`o${offset}`)]);
  const writer = new Writer();
  writer.int64(offset);
  writer.int32(4 + fields.length);
  writer.int32(crc32(fields) | 0);
  writer.raw(fields);
  return writer.written();
}

function markerAt(offset: number, committed: boolean): Buffer {
  const marker = buildMarker({ producerId: 5, producerEpoch: 0, committed, coordinatorEpoch: 3 }, Date.now());
  marker.writeBigInt64BE(BigInt(offset));
  marker.writeInt32BE(0, 12);
  return marker;
}

const TWO = { [named(0)]: batch(0, 2), [named(2)]: batch(2, 2), [named(4)]: batch(4) };
const inTransaction = (offset: number) =>
  batch(offset, 1, "v", { producerId: 5, producerEpoch: 0, baseSequence: offset, transactional: true });

test.each<[string, Files, string, string?]>([
  ["a start inside a segment", { ...TWO, ...startsAt(3) }, "3 v3 v4 5"],
  ["a start past the end", { ...TWO, ...startsAt(9) }, "9 9"],
  ["nothing but an empty segment", { [named(7)]: "" }, "7 7"],
  ["an empty first and last segment", { [named(0)]: "", [named(4)]: batch(5), [named(8)]: "" }, "0 v5 8"],
  ["a missing segment", { [named(0)]: batch(0, 2), [named(4)]: batch(4) }, "0 v0 v1 v4 5", "t-0 (offsets 2 to 3)"],
  ["a finished compaction", { ...TWO, [named(0, ".log.swap")]: batch(3, 1, "new") }, "0 new3 v4 5"],
  [
    "an unfinished one",
    { ...TWO, [named(0, ".log.swap")]: batch(3, 1, "new"), [named(0, ".index.cleaned")]: "" },
    "0 v0 v1 v2 v3 v4 5",
  ],
  [
    "deleted and half-moved files",
    {
      [named(0, ".log.deleted")]: batch(0),
      [named(1)]: batch(1),
      [`t-0.ab-future/${named(0)}`]: batch(0),
      [`t-0.cd-delete/${named(0)}`]: batch(0),
    },
    "1 v1 2",
  ],
  ["a torn write", { [named(0)]: [batch(0), batch(1).subarray(0, 65)], ...syncedTo(1) }, "0 v0 1", "t-0 (at offset 1)"],
  ["a preallocated tail", { [named(0)]: [batch(0), Buffer.alloc(100_000)] }, "0 v0 1"],
  [
    "old messages around a batch",
    { [named(0)]: [oldMessage(0), oldMessage(1), batch(2), oldMessage(3), batch(4)], ...CLEAN },
    "0 o0 o1 v2 o3 v4 5",
  ],
  [
    "a batch larger than any buffer",
    { [named(0)]: [batch(0), batch(1, 1, "x".repeat(3e6)), batch(2)] },
    `0 v0 ${"x".repeat(3e6)}1 v2 3`,
  ],
  ["an epoch above the metadata's", { [named(0)]: [batch(0), batch(1, 1, "v", { leaderEpoch: 9 })] }, "0 v0 v1 2"],
  ["files saved on Windows", { ...TWO, "log-start-offset-checkpoint": "0\r\n1\r\nt 0 4\r\n" }, "4 v4 5"],
])("a log with %s is served and goes on", async (_, files, expected, note = "Imported 1 partition") => {
  const { output, client, contents } = await served([kafkaDirectory(files)]);
  expect(output).toContain(note);
  expect(await contents()).toBe(expected);
  const endOffset = Number(expected.split(" ").at(-1));
  expect(await append(client, "t", batch(0))).toBe(endOffset);
  expect(readBatches((await read(client, "t", { fetchOffset: endOffset })).records!)).toHaveLength(1);
});

test.each<[string, Files, string]>([
  ["in the middle", { [named(0)]: [batch(0), flipped(batch(1)), batch(2)] }, "0 v0 v2 3"],
  ["at a segment's end", { ...TWO, [named(2)]: flipped(batch(2, 2)) }, "0 v0 v1 v4 5"],
  ["at a synced end", { [named(0)]: [batch(0), flipped(batch(1))], ...syncedTo(2) }, "0 v0 2"],
  ["at the end after a clean stop", { [named(0)]: [batch(0), flipped(batch(1))], ...CLEAN }, "0 v0 1"],
  ["as a lost end", { [named(0)]: batch(0), ...syncedTo(6) }, "0 v0 6"],
])("damage %s stops the import, or with --partial is left for a repair", async (_, files, expected) => {
  const source = kafkaDirectory(files);
  const refused = await imported([source]);
  expect(refused).toMatchObject({ code: 1, output: expect.stringMatching(/\.log is damaged at byte/) });
  await expect(startBroker({ dataDir: refused.dataDir })).rejects.toThrow("unfinished import");
  expect(await tailraceImport([source], refused.dataDir, "--partial")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("LOST"),
  });
  expect(await tailraceLog("verify", "--repair", refused.dataDir)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("REPAIRED"),
  });
  expect(await (await started(refused.dataDir)).contents()).toBe(expected);
});

describe("producers", () => {
  const produced = (offset: number, producerId: number, baseSequence: number) =>
    batch(offset, 1, "v", { producerId, producerEpoch: 0, baseSequence });

  test("a retry is known as one, also if its batch was deleted, and no id is given again", async () => {
    const entry = new Writer();
    entry.int32(1);
    entry.int64(7);
    entry.int16(0);
    entry.int32(4);
    entry.int64(1);
    entry.int32(0);
    entry.int64(0);
    entry.int32(-1);
    entry.int64(-1);
    const header = Buffer.from([0, 1, 0, 0, 0, 0]);
    header.writeInt32BE(crc32c(entry.written()), 2);
    const files = {
      [named(2)]: [produced(2, 8, 0), produced(3, 5e9, 0)],
      [named(3, ".snapshot")]: [header, entry.written()],
      [named(4, ".snapshot")]: "torn",
    };
    const { client } = await served([kafkaDirectory(files)]);
    expect(await append(client, "t", produced(0, 7, 4))).toBe(1);
    expect(await append(client, "t", produced(0, 5e9, 0))).toBe(3);
    // Kafka had forgotten this one, and so would have taken the batch as new.
    expect(await append(client, "t", produced(0, 8, 0))).toBe(4);
    const { producerId } = await client.call(InitProducerId, 4, {
      transactionalId: null,
      transactionTimeoutMs: 0,
      producerId: -1,
      producerEpoch: -1,
    });
    expect(producerId).toBeGreaterThan(5e9);
  });

  test("an abort is kept, and a commit that was decided is completed", async () => {
    const state = encodeRecord({
      transactionalId: "payer",
      status: "PrepareCommit",
      producerId: 5,
      producerEpoch: 0,
      lastEpoch: -1,
      previousProducerId: -1,
      nextProducerId: -1,
      version: 0,
      timeoutMs: 60_000,
      partitions: partitionSetOf([{ name: "t", partitions: [0] }]),
      startedAtMs: Date.now(),
      updatedAtMs: Date.now(),
    });
    const files = {
      [named(0)]: inTransaction(0),
      [named(1)]: [markerAt(1, false), inTransaction(2)],
      [`__transaction_state-0/${named(0)}`]: buildBatch([state], { leaderEpoch: 0 }),
    };
    const { client, output } = await served([
      kafkaDirectory(files, [...topic("t"), ...topic("__transaction_state", [{ leaderEpoch: 3 }])]),
    ]);
    expect(output).toMatch(/Unfinished transactions.*\n {2}payer/);
    const committed = async () =>
      (await client.call(Fetch, FETCH_VERSION, { ...fetchBody("t"), isolationLevel: 1 })).responses[0]!.partitions[0]!;
    await expect
      .poll(committed, { timeout: 30_000 })
      .toMatchObject({ lastStableOffset: 4, abortedTransactions: [{ producerId: 5, firstOffset: 0 }] });
  });
});

describe("what would be lost", () => {
  const state = (replicas: number[], isr: number[]) => topic("t", [{ replicas, isr, leader: isr[0] }]);
  /** As Kafka 4 leaves a partition whose brokers stop one after the other. */
  const stopped = (lastKnownElr: number[]) =>
    topic("t", [{ replicas: [1, 2], isr: [], leader: -1, elr: [1, 2], lastKnownElr }]);

  test.each<[string, Files, Buffer[], string]>([
    ["only other brokers hold", {}, state([2], [2]), "t-0 (on 2)"],
    ["none of the directories", {}, topic("t"), "t-0 (on 1)"],
    [
      "none of the directories",
      { ...TWO, "t-0/partition.metadata": `version: 0\ntopic_id: ${idOf("earlier")}` },
      topic("t"),
      "t-0 (on 1)",
    ],
    ["out of sync", TWO, state([1, 2], [2]), "t-0 (in sync: 2)"],
    ["out of sync", TWO, stopped([2]), "t-0 (in sync: 2)"],
    ["out of sync", TWO, stopped([]), "t-0 (in sync: 1, 2)"],
    [
      "tiered storage",
      { [named(4)]: batch(4), ...startsAt(1) },
      topic("t", [{}], { "remote.storage.enable": "true" }),
      "t-0 (offsets 1 to 3)",
    ],
  ])("is named before anything is written: %s", async (heading, files, metadata, item) => {
    const source = kafkaDirectory(files, metadata);
    const { code, output, dataDir } = await imported([source]);
    expect([code, existsSync(dataDir)]).toEqual([1, false]);
    expect(output).toMatch(new RegExp(`LOST .*${heading}`));
    expect(output).toContain(item);
    const { client } = await served([source], "--partial");
    expect(await append(client, "t", batch(0))).toBeGreaterThanOrEqual(0);
  });

  test("comes from another broker's directory, by the newest metadata", async () => {
    const moved = [
      ...state([1, 2], [1, 2]),
      kraft("partitionChange", { topicId: idOf("t"), index: 0, isr: [2], leader: 2 }),
    ];
    const { contents } = await served([
      kafkaDirectory({ [named(0)]: batch(0, 1, "stale") }, state([1, 2], [1, 2])),
      kafkaDirectory(TWO, moved, 2),
    ]);
    expect(await contents()).toBe("0 v0 v1 v2 v3 v4 5");
  });

  test.each<[string, Files, Files, string]>([
    ["a follower, if a power cut took the leader's end", { [named(0)]: batch(0, 2) }, TWO, "0 v0 v1 v2 v3 v4 5"],
    [
      "that follower, from the leader's start",
      { [named(0)]: batch(0, 2), ...startsAt(1) },
      { ...TWO, [named(5)]: Buffer.alloc(100) },
      "1 v1 v2 v3 v4 5",
    ],
    ["the leader, if it was stopped cleanly", { [named(0)]: batch(0, 2), ...CLEAN }, TWO, "0 v0 v1 2"],
    [
      "the leader, if the follower's end is of an older epoch",
      { [named(0)]: batch(0, 1, "new", { leaderEpoch: 1 }) },
      TWO,
      "0 new0 1",
    ],
    ["the leader, if it has deleted all", { [named(5)]: "" }, TWO, "5 5"],
  ])("comes from %s", async (_, ofLeader, ofFollower, expected) => {
    const metadata = state([1, 2], [1, 2]);
    const { contents } = await served([kafkaDirectory(ofLeader, metadata), kafkaDirectory(ofFollower, metadata, 2)]);
    expect(await contents()).toBe(expected);
  });

  test.each([[[2]], [[]]])("comes from the broker that stopped last (known as %j)", async (lastKnownElr) => {
    const first = kafkaDirectory({ [named(0)]: batch(0, 2), ...CLEAN }, stopped(lastKnownElr));
    const { contents } = await served([first, kafkaDirectory({ ...TWO, ...CLEAN }, stopped(lastKnownElr), 2)]);
    expect(await contents()).toBe("0 v0 v1 v2 v3 v4 5");
  });

  test("a dry run names settings that are left out, but not their values, and writes nothing", async () => {
    const secret = kraft("config", {
      resourceType: 4,
      resourceName: "1",
      name: "listener.name.a.ssl.key.password",
      value: "hunter2",
    });
    const source = kafkaDirectory(TWO, [
      ...topic("t", [{}], { "message.format.version": "2.8", "retention.ms": "5" }),
      secret,
      kraft("config", { resourceType: 4, resourceName: "2", name: "log.retention.ms", value: "-1" }),
    ]);
    const { code, output, dataDir } = await imported([source], "--dry-run");
    expect([code, existsSync(dataDir)]).toEqual([0, false]);
    expect(output.match(/^ {2}.*/gm)).toEqual([
      "  listener.name.a.ssl.key.password of broker 1",
      "  log.retention.ms of broker 2",
      "  message.format.version of t",
      "  log.cleanup.policy=delete",
      "  log.retention.ms=604800000",
      "  offsets.retention.minutes=10080",
    ]);
  });

  test("to retention is named, unless the broker's settings keep it", async () => {
    const source = kafkaDirectory({ [named(0)]: batch(0, 1, "v", { timestampMs: 1000 }) });
    expect((await imported([source])).output).toMatch(/WILL DELETE.*\n {2}t\n/);
    expect((await imported([source], "--override", "log.retention.ms=-1")).output).not.toContain("WILL DELETE");
  });

  test("to a start without the import's settings is kept by the command that it prints", async () => {
    const file = join(temporaryFolder(), "Kafka's own.properties");
    writeFileSync(file, "node.id=4\n");
    const flags = ["--config", file, "--override", "log.retention.ms=-1"];
    const { output, dataDir } = await imported(
      [kafkaDirectory(TWO)],
      ...flags,
      "--override",
      "ssl.key.password=hunter2",
    );
    const words = await run("sh", ["-c", `printf '%s\\n' ${/tailrace start (.*)/.exec(output)![1]}`]);
    expect(words.stdout.trim().split("\n")).toEqual([
      "--data-dir",
      dataDir,
      ...flags,
      "--override",
      "ssl.key.password=...",
    ]);
    expect(output).not.toContain("server.properties");
  });
});

describe("the metadata", () => {
  const footer = buildBatch([{ key: Buffer.from([0, 0, 0, 4]), value: "" }], { control: true, baseOffset: 2 });
  const snapshot = `__cluster_metadata-0/${named(10, "-0000000001.checkpoint")}`;

  test("is the snapshot, and the ended transactions of the log after it", async () => {
    const later = [
      ...topic("before"),
      kraft("begin"),
      ...topic("a"),
      kraft("abort"),
      kraft("begin"),
      ...topic("b"),
      kraft("end"),
      kraft("begin"),
      ...topic("c"),
    ];
    const files = {
      ...TWO,
      [`b-0/${named(0)}`]: "",
      [snapshot]: [...metadataBatches(topic("t")), footer],
      [`__cluster_metadata-0/${named(8)}`]: metadataBatches(later, 8),
    };
    const { code, output } = await imported([kafkaDirectory(files, null)]);
    expect([code, output]).toEqual([0, expect.stringContaining("2 topics, 2 partitions")]);
  });

  test("is the copy with the latest epoch, and not a deposed controller's longer one", async () => {
    const copy = (name: string, ...later: Buffer[][]) => ({
      [`__cluster_metadata-0/${named(0)}`]: [...metadataBatches(topic("t")), ...later.flat()],
      [`${name}-0/${named(0)}`]: batch(0),
    });
    const unagreed = metadataBatches([...topic("a"), ...topic("b")], 2);
    const deposed = kafkaDirectory(copy("a", unagreed), null, 2);
    const current = kafkaDirectory({ ...TWO, ...copy("c", metadataBatches(topic("c"), 2, 2)) }, null);
    expect(await imported([deposed, current])).toMatchObject({ code: 0, output: expect.stringContaining("2 topics") });
  });

  test("is the snapshot alone, if the log is empty or was not yet cut back to it", async () => {
    const files = { ...TWO, [snapshot]: [...metadataBatches(topic("t")), footer] };
    for (const log of [[], metadataBatches([...topic("a"), ...topic("b")], 8, 0)]) {
      const source = kafkaDirectory({ ...files, [`__cluster_metadata-0/${named(8)}`]: log }, null);
      expect(await imported([source])).toMatchObject({ code: 0, output: expect.stringContaining("1 topic,") });
    }
  });

  test.each<[string, Files, Buffer[] | null]>([
    ["metadata.log.dir", {}, null],
    ["is cut short", { [snapshot]: metadataBatches(topic("t")) }, null],
    ["offsets 0 to 4 are missing", { [`__cluster_metadata-0/${named(5)}`]: metadataBatches(topic("t"), 5) }, null],
    ["a later Kafka", {}, [kraft("topic", { name: "t", id: idOf("t") }, 1)]],
    ["a bad name", {}, topic("../t")],
    ["ZooKeeper", { "meta.properties": "version=0\nbroker.id=1" }, null],
    ["checkpoint is damaged", { "log-start-offset-checkpoint": "0\n2\nt 0 1\n" }, topic("t")],
  ])("is refused with: %s", async (text, files, metadata) => {
    const { code, output, dataDir } = await imported([kafkaDirectory(files, metadata)], "--partial");
    expect([code, output, existsSync(dataDir)]).toEqual([1, expect.stringContaining(text), false]);
  });
});

test("directories that must not be used are refused, and left as they are", async () => {
  const source = kafkaDirectory({ ...TWO, ".lock": "" });
  const [taken, fresh, link] = [temporaryFolder(), join(temporaryFolder(), "new"), join(temporaryFolder(), "link")];
  writeFileSync(join(taken, "notes-1"), "");
  symlinkSync(source, link);
  const refusal = async (sources: string[], dataDir: string) => (await tailraceImport(sources, dataDir)).stderr;
  const stranger = kafkaDirectory({ "meta.properties": "version=1\nnode.id=1\ncluster.id=other" });
  expect(await refusal([source], taken)).toContain("already holds notes-1");
  expect(await refusal([source], join(link, "new"))).toContain("must lie apart");
  expect(await refusal([join(source, "t-0")], fresh)).toContain("has no meta.properties");
  expect(await refusal([`${source},${stranger}`], fresh)).toContain("different Kafka clusters");
  expect(await refusal([source, kafkaDirectory(TWO, null)], fresh)).toContain("have t-0");
  const unlock = realDisk.lock(join(source, ".lock"))!;
  expect(await refusal([source], fresh)).toContain("in use");
  unlock();
  expect([readdirSync(taken), existsSync(fresh)]).toEqual([["notes-1"], false]);
  expect(await refusal([source, link], fresh)).toBe("");
  expect(await refusal([source], fresh)).toContain("already holds");
});

test("too little space is found before anything is written", async () => {
  const [source, dataDir] = [kafkaDirectory(TWO), join(temporaryFolder(), "new")];
  // The file is sparse.
  truncateSync(join(source, "t-0", named(4)), 2 * realDisk.space(source).totalBytes);
  expect((await tailraceImport([source], dataDir)).stderr).toMatch(/^The import needs .* free/);
  expect(existsSync(dataDir)).toBe(false);
});
