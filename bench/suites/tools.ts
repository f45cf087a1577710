// Kafka's own perf tools, as a user would run them. Their JVM shares the machine, so it is often the limit.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Producer, type ProduceShape } from "../generator/producer.ts";
import { flags, runConsumerPerformance, runProducerPerformance, runTool } from "../runner/kafka-tools.ts";
import { KAFKA, TAILRACE, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { checkRecordCount } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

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
    await trial.settle(records * recordBytes * 1.2);
    const [figures, usage] = await trial.measure(topic, () => runProducerPerformance(topic, records, payloadFile));
    await checkRecordCount(topic, records);
    return { ...usage, ...figures, perCpuSecond: records / usage.brokerCpuSeconds };
  });
}

function consumerPerformance(trial: Trial, atLeastRecords: number): Promise<Figures> {
  return trial.withTopic(PRODUCER_PARTITIONS, async (topic) => {
    const producer = await Producer.connect(topic, FILL);
    const records = await producer.send({
      rounds: Math.ceil(atLeastRecords / FILL.recordsPerBatch / PRODUCER_PARTITIONS),
    });
    producer.close();
    await trial.settle();
    const [perSecond, usage] = await trial.measure(topic, () => runConsumerPerformance(topic, records));
    return { ...usage, perSecond, perCpuSecond: records / usage.brokerCpuSeconds };
  });
}

function endToEndLatency(trial: Trial, recordBytes: number, records: number): Promise<Figures> {
  return trial.withTopic(1, async (topic) => {
    const args = flags(topic, { "num-records": records, "record-size": recordBytes, "producer-acks": "all" });
    await trial.settle(records * recordBytes * 2);
    const [{ stdout }, usage] = await trial.measure(topic, () => runTool("EndToEndLatency", args));
    const summary = /Avg latency: (\S+) ms\s+Percentiles: .* 99th = (\d+),/.exec(stdout);
    if (!summary) throw new Error(`EndToEndLatency printed no summary:\n${stdout}`);
    await checkRecordCount(topic, records);
    return { ...usage, meanMs: Number(summary[1]), p99Ms: Number(summary[2]) };
  });
}
