import { KIB } from "../../src/base/bytes.ts";
import { Connection } from "../generator/connection.ts";
import { fetchFrame, PARTITION_FETCH_BYTES, readFetchReply } from "../generator/messages.ts";
import { chunks, Producer } from "../generator/producer.ts";
import { KAFKA, type Setup, TAILRACE } from "../runner/setups.ts";
import { sum } from "../runner/statistics.ts";
import type { Figures, Suite } from "../runner/suite.ts";
import { checkRecordCount, type Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

const TAILRACE_COPYING: Setup = {
  name: "Tailrace without sendfile",
  broker: "tailrace",
  brokerSettings: { "socket.sendfile.enable": "false" },
};

const PARTITIONS = 8;
const PARTITIONS_PER_FETCH = 2;
const BATCHES_PER_PARTITION = 2048;
const FILL = { recordBytes: 1000, recordsPerBatch: 16, batchesPerRequest: 2, connections: 4, inFlight: 5 };
const END_OFFSET = BATCHES_PER_PARTITION * FILL.recordsPerBatch;

export const consume: Suite = {
  name: "consume",
  title: "Consume",
  metrics: {
    perSecond: { title: "MB/s", per: 1e6, showsRange: true },
    perCpuSecond: { title: "MB/CPU-s", per: 1e6, showsRange: true },
    cpuSecondsPerGb: { title: "CPU-ms/GB", per: 1e-3 },
    brokerCores: { title: "Broker cores" },
    generatorCores: { title: "Generator cores" },
  },
  loads: [
    {
      name: "cached",
      title: "From the page cache",
      setups: [TAILRACE, KAFKA, TAILRACE_COPYING],
      comparisons: [
        { metric: "perSecond", of: TAILRACE, to: KAFKA },
        { metric: "perCpuSecond", of: TAILRACE, to: KAFKA, atLeast: 1.1 },
        { metric: "cpuSecondsPerGb", of: TAILRACE, to: TAILRACE_COPYING, atMost: 0.4 },
      ],
      run,
    },
  ],
};

function run(trial: Trial): Promise<Figures> {
  return trial.withTopic(PARTITIONS, async (topic) => {
    const producer = await Producer.connect(topic, FILL);
    await checkRecordCount(topic, await producer.send({ rounds: BATCHES_PER_PARTITION }));
    producer.close();

    const inboxBytes = PARTITIONS_PER_FETCH * PARTITION_FETCH_BYTES + 64 * KIB;
    const consumers = await Promise.all(
      chunks(topic.partitions, PARTITIONS_PER_FETCH).map(async (partitions) => ({
        partitions,
        connection: await Connection.open(topic.server.bootstrap, inboxBytes, topic.server.tlsBootstrap),
      })),
    );
    const readFor = async (seconds: number): Promise<number> =>
      sum(await Promise.all(consumers.map((each) => readInCircles(topic, each.connection, each.partitions, seconds))));

    await readFor(trial.seconds / 10);
    await trial.settle();
    const [sizeBytes, usage] = await trial.measure(topic, () => readFor(trial.seconds));
    for (const { connection } of consumers) connection.close();
    return {
      ...usage,
      sizeBytes,
      perSecond: sizeBytes / usage.elapsedSeconds,
      perCpuSecond: sizeBytes / usage.brokerCpuSeconds,
      cpuSecondsPerGb: usage.brokerCpuSeconds / (sizeBytes / 1e9),
    };
  });
}

/** Reads the partitions from start to end again and again, one fetch at a time. Returns the bytes read. */
async function readInCircles(topic: Topic, connection: Connection, partitions: number[], seconds: number) {
  const deadlineMs = performance.now() + seconds * 1000;
  const offsets = new Map(partitions.map((partition) => [partition, 0]));
  let sizeBytes = 0;
  while (performance.now() < deadlineMs) {
    sizeBytes += await connection.call(fetchFrame(topic, offsets), (reader) => readFetchReply(reader, offsets));
    for (const [partition, offset] of offsets) offsets.set(partition, offset % END_OFFSET);
  }
  return sizeBytes;
}
