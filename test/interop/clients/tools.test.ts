// Kafka's own command-line tools, each run as its script in Kafka's bin/ runs it.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { COMPRESSIONS } from "../../../src/protocol/compression/names.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../../src/protocol/records/build.ts";
import { type BrokerProcess, spawnBroker } from "../../support/broker-process.ts";
import { temporaryFolder } from "../../support/folder.ts";
import { runKafkaTool } from "../../support/kafka.ts";
import { WireClient } from "../../support/wire-client.ts";
import { createTopic, endOffset } from "../../support/stored.ts";

const TOOLS = {
  "kafka-cluster": "org.apache.kafka.tools.ClusterTool",
  "kafka-configs": "org.apache.kafka.tools.ConfigCommand",
  "kafka-dump-log": "org.apache.kafka.tools.DumpLogSegments",
  "kafka-get-offsets": "org.apache.kafka.tools.GetOffsetShell",
  "kafka-log-dirs": "org.apache.kafka.tools.LogDirsCommand",
  "kafka-producer-perf-test": "org.apache.kafka.tools.ProducerPerformance",
  "kafka-topics": "org.apache.kafka.tools.TopicCommand",
};

let broker: BrokerProcess;
beforeAll(async () => void (broker = await spawnBroker()));
afterAll(() => broker?.stop());

async function tool(name: keyof typeof TOOLS, args: string, { allowFailure = false } = {}) {
  const result = await runKafkaTool(TOOLS[name], [...args.split(" "), "--bootstrap-server", broker.bootstrap], {
    allowFailure,
  });
  if (!allowFailure) expect(result.stderr).toBe("");
  return result.stdout + result.stderr;
}

describe.concurrent("against a running broker", () => {
  test("kafka-topics", async () => {
    const topics = (args: string, options = {}) => tool("kafka-topics", args, options);
    expect(await topics("--create --topic orders --partitions 2 --config retention.ms=5000")).toContain(
      "Created topic orders",
    );
    expect(await topics("--create --topic orders", { allowFailure: true })).toContain("TopicExistsException");
    await topics("--alter --topic orders --partitions 3");
    const description = await topics("--describe --topic orders");
    expect(description).toMatch(/PartitionCount: 3\s+ReplicationFactor: 1\s+Configs: \S*retention.ms=5000/);
    expect(description).toMatch(/Partition: 2\s+Leader: (\d+)\s+Replicas: \1\s+Isr: \1/);
    await createTopic(broker.bootstrap, "kept");
    await topics("--delete --topic orders");
    const listed = (await topics("--list")).split("\n");
    expect(listed).toContain("kept");
    expect(listed).not.toContain("orders");
  });

  test("kafka-configs", async () => {
    const configs = (args: string) => tool("kafka-configs", args);
    await createTopic(broker.bootstrap, "tuned", { "flush.ms": "5" });
    await configs(
      "--alter --topic tuned --add-config durability=page-cache,cleanup.policy=[compact,delete] --delete-config flush.ms",
    );
    const overrides = (await configs("--describe --topic tuned")).match(/(?<=^ {2})\S+/gm);
    expect(overrides).toEqual(["cleanup.policy=compact,delete", "durability=page-cache"]);
    await configs("--alter --broker-defaults --add-config message.max.bytes=2000000");
    expect(await configs("--describe --entity-type brokers --all")).toMatch(
      /message.max.bytes=2000000 .*DYNAMIC_DEFAULT_BROKER_CONFIG:message.max.bytes=2000000, DEFAULT_CONFIG:message.max.bytes=1048588/,
    );
  });

  test("kafka-producer-perf-test, kafka-get-offsets and kafka-log-dirs", async () => {
    const load = "--topic load --num-records 20000 --record-size 100 --throughput -1";
    await createTopic(broker.bootstrap, "load");
    expect(await tool("kafka-producer-perf-test", load)).toContain("20000 records sent");
    expect(await endOffset(broker.bootstrap, "load")).toBe(20_000);
    expect(await tool("kafka-get-offsets", "--topic load")).toBe("load:0:20000\n");
    expect(await tool("kafka-get-offsets", "--topic load --time 1")).toBe("load:0:0\n");
    const report = await tool("kafka-log-dirs", "--describe --topic-list load");
    const [directory] = JSON.parse(report.slice(report.indexOf("{"))).brokers[0].logDirs;
    expect(directory).toMatchObject({ logDir: broker.dataDir, error: null, partitions: [{ partition: "load-0" }] });
    expect(directory.partitions[0].size).toBeGreaterThan(20_000 * 100);
  });

  test("kafka-cluster", async () => {
    expect(await tool("kafka-cluster", "cluster-id")).toMatch(/^Cluster ID: [\w-]{22}\n$/);
  });
});

test("kafka-dump-log verifies the segments and indexes of a stopped broker", async () => {
  const dataDir = temporaryFolder();
  const BATCHES = 300;
  const startMs = Date.now() - 60_000;
  for (const half of [0, 1]) {
    const server = await spawnBroker({ dataDir });
    if (half === 0) await createTopic(server.bootstrap, "dumped", { "segment.bytes": String(2 ** 20) });
    const client = await WireClient.connect(server.bootstrap);
    for (let i = (half * BATCHES) / 2; i < ((half + 1) * BATCHES) / 2; i++) {
      // Timestamps rise on the whole, but not within a batch nor from each batch to the next.
      const records = [3, 9, 1].map((ms) => ({
        key: `k${i}`,
        value: "v".repeat(i * 150),
        timestampMs: startMs + i * 10 + ms - (i % 4) * 20,
      }));
      const batch = buildBatch(records, { compression: COMPRESSIONS[i % COMPRESSIONS.length] });
      const topicData = [{ name: "dumped", partitionData: [{ index: 0, records: batch }] }];
      await client.call(Produce, 12, { acks: -1, timeoutMs: 30_000, topicData });
    }
    await client.close();
    await server.stop();
  }

  const folder = join(dataDir, "dumped-0");
  const files = (suffix: string) =>
    readdirSync(folder)
      .filter((name) => name.endsWith(suffix))
      .sort()
      .map((name) => join(folder, name));
  const dump = async (paths: string[], ...options: string[]) => {
    const { stdout, stderr } = await runKafkaTool(TOOLS["kafka-dump-log"], [...options, "--files", paths.join()]);
    // Mismatches are reported here, with an exit code of 0. The tool takes the start of any later segment for a gap,
    // in Kafka's own logs too.
    expect(stderr.replace(/Non-consecutive offsets in \S+\n  -1 is followed by \d+\n/g, "")).toBe("");
    return stdout;
  };
  const [logs, indexes, timeIndexes] = [files(".log"), files(".index"), files(".timeindex")];
  expect(logs.length).toBeGreaterThan(3);
  expect([indexes.length, timeIndexes.length]).toEqual([logs.length, logs.length]);

  const [records, entries, sanity] = await Promise.all([
    dump(logs, "--deep-iteration"),
    dump([...indexes, ...timeIndexes]),
    dump([...indexes, ...timeIndexes], "--index-sanity-check"),
  ]);
  expect(records.match(/isvalid: true/g)).toHaveLength(BATCHES);
  expect(records).not.toMatch(/invalid bytes/);
  expect(records.match(/(?<=^\| offset: )\d+/gm)!.map(Number)).toEqual([...Array(3 * BATCHES).keys()]);
  expect(new Set(records.match(/(?<=compresscodec: )\w+/g))).toEqual(new Set(COMPRESSIONS));
  expect(entries.match(/^offset: \d+ position: [1-9]/gm)!.length).toBeGreaterThan(BATCHES / 10);
  expect(entries.match(/^timestamp: [1-9]\d+ offset: /gm)!.length).toBeGreaterThan(BATCHES / 10);
  expect(sanity.match(/passed sanity check/g)).toHaveLength(2 * logs.length);
});
