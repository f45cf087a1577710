import { readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { WriteTxnMarkers } from "../../src/protocol/messages/write-txn-markers.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { Child } from "../support/child.ts";
import { temporaryFolder } from "../support/folder.ts";
import { append, PRODUCE_VERSION, produceBody, read } from "../support/records.ts";
import { CLI, flipInBatch, storeLog, tailraceLog } from "../support/stored-log.ts";
import { WireClient } from "../support/wire-client.ts";

let dataDir: string;
let segment: string;

beforeEach(async () => {
  dataDir = realpathSync(temporaryFolder());
  segment = await storeLog(dataDir);
});

async function restart(config = {}) {
  const broker = await startBroker({ dataDir, config });
  onTestFinished(() => broker.stop());
  return { broker, client: await WireClient.connect(broker.bootstrap) };
}

async function dumped(...args: string[]) {
  const { code, stdout } = await tailraceLog("dump", "--json", ...args);
  const lines = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  return { code, of: (type: string) => lines.filter((line) => line.type === type) };
}

test("dump prints the records of every codec from an offset, and goes on past damage", async () => {
  const { position } = flipInBatch(segment, 6, 7);
  const { code, of } = await dumped("--records", "--from", "3", dirname(segment));
  const offsets = [3, 4, 5, 6, 7, 8, 9, 10, 11, 14, 15, 16, 17, 18, 19];
  expect(of("record").map(({ offset, value }) => [offset, value])).toEqual(offsets.map((it) => [it, `v${it}`]));
  expect(of("damage")).toMatchObject([{ path: segment, fromPosition: position, fromOffset: 12, nextOffset: 14 }]);
  expect(code).toBe(1);
});

test("dump decodes markers and the three indexes, and lets no control character through", async () => {
  const { broker, client } = await restart({ "transaction.partition.verification.enable": false });
  const text = "\x1b[2J\x07\x7f\u009b\u202e\né";
  const record = { key: Buffer.of(0xff, 0x1b), value: text, headers: [{ key: text, value: null }] };
  const batch = buildBatch([record], { producerId: 7, producerEpoch: 0, baseSequence: 0, transactional: true });
  await client.call(Produce, PRODUCE_VERSION, { ...produceBody("t", batch), transactionalId: "x" });
  const topics = [{ name: "t", partitionIndexes: [0] }];
  const marker = { producerId: 7, producerEpoch: 0, transactionResult: false, topics, coordinatorEpoch: 3 };
  await client.call(WriteTxnMarkers, 1, { markers: [marker] });
  await broker.stop();

  const indexes = [".index", ".timeindex", ".txnindex"].map((suffix) => segment.replace(/\.log$/, suffix));
  const { code, of } = await dumped("--records", segment, ...indexes);
  expect(code).toBe(0);
  expect(of("record").at(-1)).toMatchObject({ ...record, key: { base64: "/xs=" } });
  expect(of("batch").at(-1)).toMatchObject({ baseOffset: 21, producerId: 7, marker: "abort", coordinatorEpoch: 3 });
  const { lastOffset, position, maxTimestampMs } = of("batch").find((it) => it.position > 100);
  expect(of("entry")).toContainEqual({ type: "entry", offset: lastOffset, position });
  expect(of("entry")).toContainEqual({ type: "entry", offset: lastOffset, timestampMs: maxTimestampMs });
  expect(of("entry").at(-1)).toMatchObject({ producerId: 7, firstOffset: 20, markerOffset: 21, stableOffset: 22 });
  const { stdout } = await tailraceLog("dump", "--records", segment);
  expect(stdout).toContain(String.raw`value="\u001b[2J\u0007\u007f\u009b\u202e\né"`);
  expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{C}/u);
});

test("dump ends quietly when its reader goes", async () => {
  const { broker, client } = await restart();
  await append(client, "t", buildBatch(Array.from({ length: 30_000 }, () => ({ value: "x" }))));
  await broker.stop();
  const child = new Child(process.execPath, [CLI, "log", "dump", "--records", segment]);
  await child.printed(/record/);
  child.process.stdout.destroy();
  expect(await child.exited).toEqual({ code: 0, signal: null });
  expect(child.stderr).toBe("");
});

test("verify names damage, and a repair keeps its bytes, the other records and the offsets", async () => {
  const { position, bytes } = flipInBatch(segment, 9, 65);
  const found = await tailraceLog("verify", dataDir);
  expect(found.stdout).toContain(
    `DAMAGE ${segment}: bytes ${position} to ${position + bytes.length - 1}, offsets 18 to 19: a batch fails its checksum.`,
  );
  expect(found.code).toBe(1);

  const repaired = await tailraceLog("verify", "--repair", dirname(segment));
  expect(repaired).toMatchObject({ code: 0, stderr: "" });
  expect(readFileSync(/kept in (.*)\.$/m.exec(repaired.stdout)![1])).toEqual(bytes);

  const { client } = await restart();
  const batches = readBatches((await read(client, "t")).records!);
  expect(batches.flatMap(({ records }) => records)).toHaveLength(18);
  expect(batches.at(-1)).toMatchObject({ baseOffset: 18, lastOffset: 19, records: [] });
  expect(await append(client, "t", buildBatch([{ value: "next" }]))).toBe(20);
  expect(await tailraceLog("verify", dataDir)).toMatchObject({ code: 0, stdout: expect.stringContaining("no damage") });
  const refusal = `The data directory ${dataDir} is in use; stop its broker first.\n`;
  expect(await tailraceLog("verify", "--repair", dataDir)).toEqual({ code: 2, stdout: "", stderr: refusal });
});

test("a wrong path or flag gets one sentence, and a status that does not mean damage", async () => {
  const mistakes = [
    ["verify", segment],
    ["verify", join(dataDir, "journal")],
    ["dump", join(dataDir, "nothing.log")],
    ["dump", "--from", "x", segment],
  ];
  for (const args of mistakes) {
    expect(await tailraceLog(...args)).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(/^.+\.\n$/) });
  }
});
