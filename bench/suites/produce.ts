import { GIB, MIB } from "../../src/base/bytes.ts";
import { Producer, type ProduceShape } from "../generator/producer.ts";
import { KAFKA, KAFKA_FLUSHING, TAILRACE, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { checkRecordCount, type Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

/** A run ends early at this size, which bounds the disk space and the page cache that it needs. */
const MAX_RUN_BYTES = 2 * GIB;
const LEAD_IN = { rounds: 2 };

export interface Shape extends ProduceShape {
  readonly partitions: number;
  /** In place of random values. */
  readonly batch?: Buffer;
}

/** Least ratios: `page-cache` to Kafka's default by time and by CPU, and our default to `flush.messages=1`. */
interface Targets {
  readonly perSecond: number;
  readonly perCpuSecond: number;
  readonly synced: number;
}

const BATCHED = { partitions: 8, batchesPerRequest: 1, connections: 4, inFlight: 5 };
export const SHAPES = {
  "100b": { ...BATCHED, recordBytes: 100, recordsPerBatch: 148 },
  single: { ...BATCHED, recordBytes: 100, recordsPerBatch: 1, connections: 8, inFlight: 32 },
  partitions: { ...BATCHED, recordBytes: 100, recordsPerBatch: 9, partitions: 2000, batchesPerRequest: 100 },
};
const USUAL: Targets = { perSecond: 2, perCpuSecond: 3, synced: 3 };

export const produce: Suite = {
  name: "produce",
  title: "Produce",
  metrics: {
    perSecond: { title: "k records/s", per: 1000, showsRange: true },
    perCpuSecond: { title: "k records/CPU-s", per: 1000 },
    brokerCores: { title: "Broker cores" },
    generatorCores: { title: "Generator cores" },
    peakResidentBytes: { title: "Resident MiB", per: MIB },
  },
  loads: [
    load("100b", "100 B, 16 KB batches", SHAPES["100b"], USUAL),
    load("1kb", "1 KB, 16 KB batches", { ...BATCHED, recordBytes: 1000, recordsPerBatch: 16 }, USUAL),
    load("single", "One record a request", SHAPES.single, { ...USUAL, synced: 10 }),
    load("partitions", "2,000 partitions", SHAPES.partitions, { ...USUAL, synced: 10 }),
    load(
      "bulk",
      "1 KB, 500 KB batches",
      { ...BATCHED, recordBytes: 1000, recordsPerBatch: 500 },
      { perSecond: 1.2, perCpuSecond: 2, synced: 1 },
    ),
  ],
};

function load(name: string, title: string, shape: Shape, targets: Targets): Load {
  return {
    name,
    title,
    setups: [TAILRACE_PAGE_CACHE, KAFKA, TAILRACE, KAFKA_FLUSHING],
    comparisons: [
      { metric: "perSecond", of: TAILRACE_PAGE_CACHE, to: KAFKA, atLeast: targets.perSecond },
      { metric: "perCpuSecond", of: TAILRACE_PAGE_CACHE, to: KAFKA, atLeast: targets.perCpuSecond },
      { metric: "perSecond", of: TAILRACE, to: KAFKA_FLUSHING, atLeast: targets.synced },
      { metric: "perSecond", of: TAILRACE, to: KAFKA, atLeast: 1 },
      { metric: "peakResidentBytes", of: TAILRACE, to: KAFKA, atMost: 1 / 4 },
    ],
    run: (trial) => trial.withTopic(shape.partitions, (topic) => produceTo(trial, topic, shape)),
  };
}

/** `around` wraps the part that is measured. */
export async function produceTo(
  trial: Trial,
  topic: Topic,
  shape: Shape,
  around = (send: () => Promise<number>) => send(),
): Promise<Figures> {
  const producer = await Producer.connect(topic, shape, shape.batch);
  const leadIn = await producer.send(LEAD_IN);
  await trial.settle(MAX_RUN_BYTES);
  const limits = { seconds: trial.seconds, sizeBytes: MAX_RUN_BYTES };
  const [records, usage] = await trial.measure(topic, () => around(() => producer.send(limits)));
  producer.close();
  await checkRecordCount(topic, leadIn + records);
  return {
    ...usage,
    records,
    perSecond: records / usage.elapsedSeconds,
    perCpuSecond: records / usage.brokerCpuSeconds,
  };
}
