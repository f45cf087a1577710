import { GIB, MIB } from "../../src/base/bytes.ts";
import { type Limits, Producer, type ProduceShape } from "../generator/producer.ts";
import { createReplicatedTopic, deleteReplicatedTopic, partitionsOf, untilInSync } from "../runner/cluster-topic.ts";
import { sharedCluster } from "../runner/clusters.ts";
import { inCluster, KAFKA, KAFKA_FLUSHING, type Setup, TAILRACE, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import { sum } from "../runner/statistics.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { checkRecordCount, type Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

/** Over all three replicas. A run ends early at this size. */
const MAX_RUN_BYTES = 3 * GIB;
const SATURATION_SECONDS = 120;

/** Connections are to each broker. */
interface Shape extends ProduceShape {
  readonly partitions: number;
}

const BATCHED = { partitions: 12, batchesPerRequest: 1, connections: 2, inFlight: 5 };
const SMALL: Shape = { ...BATCHED, recordBytes: 100, recordsPerBatch: 148 };

const OURS = inCluster(TAILRACE);
const OURS_CACHED = inCluster(TAILRACE_PAGE_CACHE);
const THEIRS = inCluster(KAFKA);
const THEIRS_FLUSHING = inCluster(KAFKA_FLUSHING);

export const replicated: Suite = {
  name: "replicated",
  title: "Produce with three replicas",
  metrics: {
    perSecond: { title: "k records/s", per: 1000, showsRange: true },
    perCpuSecond: { title: "k records/CPU-s", per: 1000 },
    brokerCores: { title: "Cluster cores" },
    generatorCores: { title: "Generator cores" },
    peakResidentBytes: { title: "Resident MiB", per: MIB },
  },
  loads: [
    load("100b", "100 B, 16 KB batches", SMALL),
    load("1kb", "1 KB, 16 KB batches", { ...BATCHED, recordBytes: 1000, recordsPerBatch: 16 }),
    load("single", "One record a request", { ...SMALL, recordsPerBatch: 1, connections: 4, inFlight: 32 }),
    load("partitions", "600 partitions", { ...SMALL, recordsPerBatch: 9, partitions: 600, batchesPerRequest: 50 }),
    load("bulk", "1 KB, 500 KB batches", { ...BATCHED, recordBytes: 1000, recordsPerBatch: 500 }),
  ],
};

/** Retention keeps two minutes at full speed within the disk. */
const TRIMMING: Setup = {
  ...OURS,
  topicSettings: { "retention.bytes": `${128 * MIB}`, "segment.bytes": `${64 * MIB}`, "file.delete.delay.ms": "0" },
  brokerSettings: { "log.retention.check.interval.ms": "1000" },
};

export const saturation: Suite = {
  name: "saturation",
  title: "Two minutes of saturating load",
  cold: true,
  metrics: {
    elections: { title: "Elections" },
    outOfSync: { title: "Replicas out of sync" },
    perSecond: { title: "k records/s", per: 1000 },
    brokerCores: { title: "Cluster cores" },
    generatorCores: { title: "Generator cores" },
  },
  loads: [
    {
      name: "1kb",
      title: "1 KB, 64 KB batches",
      setups: [TRIMMING],
      comparisons: [],
      run: (trial) =>
        run(
          trial,
          { ...BATCHED, recordBytes: 1000, recordsPerBatch: 64, inFlight: 32 },
          { seconds: SATURATION_SECONDS },
        ),
    },
  ],
};

function load(name: string, title: string, shape: Shape): Load {
  return {
    name,
    title,
    setups: [OURS_CACHED, THEIRS, OURS, THEIRS_FLUSHING],
    comparisons: [
      { metric: "perSecond", of: OURS_CACHED, to: THEIRS, atLeast: 2 },
      { metric: "perSecond", of: OURS, to: THEIRS_FLUSHING, atLeast: 2 },
      { metric: "perSecond", of: OURS, to: THEIRS, atLeast: 1 },
    ],
    run: (trial) => run(trial, shape, { seconds: trial.seconds, sizeBytes: MAX_RUN_BYTES / 9 }),
  };
}

/** The limits hold for each leader. */
async function run(trial: Trial, shape: Shape, limits: Limits): Promise<Figures> {
  const cluster = await sharedCluster(trial.servers, trial.setup);
  const shares = await createReplicatedTopic(cluster, shape.partitions, trial.setup.topicSettings);
  const [topic] = shares as [Topic];
  const producers = await Promise.all(shares.map((share) => Producer.connect(share, shape)));
  const send = (within: Limits): Promise<number[]> => Promise.all(producers.map((producer) => producer.send(within)));
  const leadIn = await send({ rounds: 2 });
  await untilInSync(topic);
  await trial.settle(MAX_RUN_BYTES);
  const [sent, usage] = await trial.measure(cluster, () => send(limits), limits.seconds);
  for (const producer of producers) producer.close();
  for (const [i, share] of shares.entries()) await checkRecordCount(share, leadIn[i]! + sent[i]!);
  const partitions = await partitionsOf(topic.server, topic);
  await deleteReplicatedTopic(cluster, topic);
  return {
    ...usage,
    perSecond: sum(sent) / usage.elapsedSeconds,
    perCpuSecond: sum(sent) / usage.brokerCpuSeconds,
    elections: sum(partitions.map(({ leaderEpoch }) => leaderEpoch)),
    outOfSync: sum(partitions.map(({ replicaNodes, isrNodes }) => replicaNodes.length - isrNodes.length)),
  };
}
