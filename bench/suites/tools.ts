// Kafka's own perf tools, as a user would run them. Their JVM shares the machine, so it is often the limit.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { runKafkaTool } from "../../test/support/kafka.ts";
import { Producer, type ProduceShape } from "../generator/producer.ts";
import { STOCK_JVM } from "../runner/servers.ts";
import { KAFKA, TAILRACE, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { checkRecordCount, type Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

/** The tools print numbers in the JVM's locale. */
const TOOL_JVM = ["-Xmx512M", "-Duser.language=en", "-Duser.country=US", ...STOCK_JVM];
const PRODUCER_PARTITIONS = 8;
const FILL: ProduceShape = {
  recordBytes: 100,
  recordsPerBatch: 150,
  batchesPerRequest: 2,
  connections: 4,
  inFlight: 5,
};

export const tools: Suite = {
  name: "tools",
  title: "Through Kafka's own tools",
  metrics: {
    perSecond: { title: "k records/s", per: 1000, showsRange: true },
    perCpuSecond: { title: "k records/CPU-s", per: 1000 },
    meanMs: { title: "Mean latency ms" },
    p99Ms: { title: "p99 whole ms" },
  },
  // The tools take a count and not a time, so each load has a count for one second of `--seconds`.
  loads: [
    load("100b", "ProducerPerformance, 100 B", ["perSecond", "perCpuSecond"], (trial) =>
      producerPerformance(trial, 100, Math.ceil(trial.seconds * 1_000_000)),
    ),
    load("1kb", "ProducerPerformance, 1 KB", ["perSecond", "perCpuSecond"], (trial) =>
      producerPerformance(trial, 1000, Math.ceil(trial.seconds * 150_000)),
    ),
    load("consume", "ConsumerPerformance, 100 B", ["perSecond", "perCpuSecond"], (trial) =>
      consumerPerformance(trial, Math.ceil(trial.seconds * 1_000_000)),
    ),
    load("latency", "EndToEndLatency, 100 B", ["meanMs"], (trial) =>
      endToEndLatency(trial, 100, Math.ceil(trial.seconds * 1500)),
    ),
  ],
};

function load(name: string, title: string, compared: readonly string[], run: Load["run"]): Load {
  return {
    name,
    title,
    setups: [TAILRACE_PAGE_CACHE, KAFKA, TAILRACE],
    comparisons: [TAILRACE_PAGE_CACHE, TAILRACE].flatMap((of) => compared.map((metric) => ({ metric, of, to: KAFKA }))),
    run,
  };
}

function producerPerformance(trial: Trial, recordBytes: number, records: number): Promise<Figures> {
  return trial.withTopic(PRODUCER_PARTITIONS, async (topic) => {
    // Given only a size, the tool spends most of its time drawing random letters for each record.
    const payloadFile = join(trial.servers.directory, "payload");
    writeFileSync(payloadFile, randomBytes(recordBytes / 2).toString("hex"));
    const args = flags(topic, {
      "num-records": records,
      "warmup-records": Math.floor(records / 3),
      "payload-file": payloadFile,
      throughput: -1,
    });
    await trial.settle(records * recordBytes * 1.2);
    const [{ stdout }, usage] = await trial.measure(topic, () =>
      runKafkaTool("org.apache.kafka.tools.ProducerPerformance", args, { jvmOptions: TOOL_JVM }),
    );
    await checkRecordCount(topic, records);
    const summary = /steady state records sent, (\S+) records\/sec.* (\S+) ms avg.* (\d+) ms 99th/.exec(stdout);
    if (!summary) throw new Error(`ProducerPerformance printed no summary:\n${stdout}`);
    return {
      ...usage,
      perSecond: Number(summary[1]),
      perCpuSecond: records / usage.brokerCpuSeconds,
      meanMs: Number(summary[2]),
      p99Ms: Number(summary[3]),
    };
  });
}

function consumerPerformance(trial: Trial, atLeastRecords: number): Promise<Figures> {
  return trial.withTopic(PRODUCER_PARTITIONS, async (topic) => {
    const producer = await Producer.connect(topic, FILL);
    const records = await producer.send({
      rounds: Math.ceil(atLeastRecords / FILL.recordsPerBatch / PRODUCER_PARTITIONS),
    });
    producer.close();
    const args = flags(topic, { "num-records": records, group: topic.name });
    await trial.settle();
    const [{ stdout }, usage] = await trial.measure(topic, () =>
      runKafkaTool("org.apache.kafka.tools.ConsumerPerformance", args, { jvmOptions: TOOL_JVM }),
    );
    // The last column leaves out the wait for the group's assignment.
    const columns = stdout.trim().split("\n").at(-1)!.split(", ").map(Number);
    if (columns[4] !== records) throw new Error(`ConsumerPerformance did not read ${records} records:\n${stdout}`);
    return { ...usage, perSecond: columns.at(-1)!, perCpuSecond: records / usage.brokerCpuSeconds };
  });
}

function endToEndLatency(trial: Trial, recordBytes: number, records: number): Promise<Figures> {
  return trial.withTopic(1, async (topic) => {
    const args = flags(topic, { "num-records": records, "record-size": recordBytes, "producer-acks": "all" });
    await trial.settle(records * recordBytes * 2);
    const [{ stdout }, usage] = await trial.measure(topic, () =>
      runKafkaTool("org.apache.kafka.tools.EndToEndLatency", args, { jvmOptions: TOOL_JVM }),
    );
    const summary = /Avg latency: (\S+) ms\s+Percentiles: .* 99th = (\d+),/.exec(stdout);
    if (!summary) throw new Error(`EndToEndLatency printed no summary:\n${stdout}`);
    await checkRecordCount(topic, records);
    return { ...usage, meanMs: Number(summary[1]), p99Ms: Number(summary[2]) };
  });
}

function flags(topic: Topic, values: Record<string, string | number>): string[] {
  const all = { "bootstrap-server": topic.server.bootstrap, topic: topic.name, ...values };
  return Object.entries(all).flatMap(([name, value]) => [`--${name}`, String(value)]);
}
