// Stock clients and Kafka's tools on logs that compaction and DeleteRecords have been at.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { COMPRESSIONS } from "../../../src/protocol/compression/names.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { WriteTxnMarkers } from "../../../src/protocol/messages/write-txn-markers.ts";
import { type BatchOptions, buildBatch, type NewRecord } from "../../../src/protocol/records/build.ts";
import { alterTopic } from "../../simulation/workload/requests.ts";
import { type BrokerProcess, spawnBroker } from "../../support/broker-process.ts";
import { run } from "../../support/child.ts";
import { runKafkaTool } from "../../support/kafka.ts";
import { createTopic, storedBatches } from "../../support/stored.ts";
import { WireClient } from "../../support/wire-client.ts";
import { startJavaClient } from "./program.ts";

const T0 = Date.now() - 60_000;
const WAIT = { timeout: 30_000, interval: 100 };

let broker: BrokerProcess;
let client: WireClient;
beforeAll(async () => {
  const config = { "log.cleaner.backoff.ms": 50, "transaction.partition.verification.enable": false };
  broker = await spawnBroker({ config });
  client = await WireClient.connect(broker.bootstrap);
});
afterAll(async () => {
  await client?.close();
  await broker?.stop();
});

async function write(name: string, records: NewRecord[], options: BatchOptions = {}): Promise<void> {
  const topicData = [
    { name, partitionData: [{ index: 0, records: buildBatch(records, { timestampMs: T0, ...options }) }] },
  ];
  const transactionalId = options.transactional ? "id" : null;
  const { responses } = await client.call(Produce, 11, { transactionalId, acks: -1, timeoutMs: 30_000, topicData });
  expect(responses[0]!.partitionResponses).toMatchObject([{ error: 0 }]);
}

async function transact(name: string, producerId: number, key: string, transactionResult: boolean): Promise<void> {
  await write(name, [{ key, value: `by ${producerId}` }], {
    producerId,
    producerEpoch: 0,
    baseSequence: 0,
    transactional: true,
  });
  const topics = [{ name, partitionIndexes: [0] }];
  const markers = [{ producerId, producerEpoch: 0, transactionResult, coordinatorEpoch: 0, topics }];
  await client.call(WriteTxnMarkers, 1, { markers });
}

async function compact(name: string, recordCount: number, settings = {}): Promise<void> {
  await alterTopic(client, name, { "cleanup.policy": "compact", "max.compaction.lag.ms": 1, ...settings });
  await vi.waitFor(async () => {
    const batches = await storedBatches(broker.bootstrap, name);
    expect(batches.flatMap((batch) => (batch.control ? [] : batch.records))).toHaveLength(recordCount);
  }, WAIT);
}

async function readWithKcat(topic: string): Promise<string[]> {
  const options = ["-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10", "-f", "%o %T %k=%s\\n"];
  return (await run("kcat", ["-b", broker.bootstrap, "-C", "-t", topic, "-e", ...options])).stdout
    .trimEnd()
    .split("\n");
}

test("Java and kcat read compacted logs to their ends, and kafka-dump-log verifies them", async () => {
  await createTopic(broker.bootstrap, "marked", { "internal.segment.bytes": "400", "index.interval.bytes": "0" });
  // Of each batch the first record gives way, and the last is a tombstone, which gets the batch a horizon.
  for (const [i, compression] of COMPRESSIONS.entries()) {
    const kept = { key: compression, value: "kept", timestampMs: T0 + i };
    await write("marked", [{ key: "k", value: "old" }, kept, { key: `no-${compression}` }], { compression });
  }
  await transact("marked", 1, "k", false);
  await transact("marked", 2, "k", true);
  await compact("marked", 11);
  await createTopic(broker.bootstrap, "emptied");
  await write("emptied", [{ key: "a", value: "kept" }]);
  await write("emptied", [{ key: "b" }, { key: "c" }], { compression: "lz4" });
  await compact("emptied", 1, { "delete.retention.ms": 0 });

  const expected = {
    marked: [
      ...COMPRESSIONS.flatMap((codec, i) => [
        `${3 * i + 1} ${T0 + i} ${codec}=kept`,
        `${3 * i + 2} ${T0} no-${codec}=`,
      ]),
      `17 ${T0} k=by 2`,
    ],
    emptied: [`0 ${T0} a=kept`],
  };
  const java = await startJavaClient();
  onTestFinished(() => java.stop());
  for (const [topic, lines] of Object.entries(expected)) {
    const records: any[] = await java.ask("consume", { bootstrap: broker.bootstrap, topic });
    expect(records.map((it) => `${it.offset} ${it.timestampMs} ${atob(it.key)}=${atob(it.value ?? "")}`)).toEqual(
      lines,
    );
    expect(await readWithKcat(topic)).toEqual(lines);
  }

  const files = Object.keys(expected)
    .map((topic) => join(broker.dataDir, `${topic}-0`))
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((path) => /\.(log|index|timeindex|txnindex)$/.test(path));
  const { stdout, stderr } = await runKafkaTool("org.apache.kafka.tools.DumpLogSegments", [
    "--deep-iteration",
    "--files",
    files.join(),
  ]);
  // The tool lists gaps in offsets along with mismatches.
  expect(stderr.replace(/Non-consecutive offsets in \S+\n( {2}-?\d+ is followed by \d+\n)+/g, "")).toBe("");
  expect(stdout).not.toMatch(/isvalid: false|invalid bytes/);
  expect(stdout.match(/isvalid: true/g)).toHaveLength(11);
  expect(stdout.match(/deleteHorizonMs: OptionalLong\[\d+]/g)).toHaveLength(COMPRESSIONS.length);
  expect(stdout).toMatch(/producerId: 1 firstOffset: 15 lastOffset: 16/);
});

test("kafka-delete-records", async () => {
  await createTopic(broker.bootstrap, "trimmed");
  await write(
    "trimmed",
    ["a", "b", "c"].map((key) => ({ key, value: "v" })),
  );
  const file = join(broker.dataDir, "offsets.json");
  writeFileSync(file, JSON.stringify({ version: 1, partitions: [{ topic: "trimmed", partition: 0, offset: 2 }] }));
  const options = ["--bootstrap-server", broker.bootstrap, "--offset-json-file", file];
  const { stdout } = await runKafkaTool("org.apache.kafka.tools.DeleteRecordsCommand", options);
  expect(stdout).toMatch(/trimmed-0\s+low_watermark: 2/);
  expect(await readWithKcat("trimmed")).toEqual([`2 ${T0} c=v`]);
});
