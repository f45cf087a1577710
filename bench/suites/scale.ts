import { readdirSync, rmSync } from "node:fs";
import { GIB, MIB } from "../../src/base/bytes.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { ListOffsets } from "../../src/protocol/messages/list-offsets.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { baseOffsetOf } from "../../src/protocol/records/batch.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { WireClient } from "../../test/support/wire-client.ts";
import { type Limits, Producer, type ProduceShape } from "../generator/producer.ts";
import { residentBytes } from "../runner/proc.ts";
import type { LoneServer } from "../runner/servers.ts";
import { KAFKA, type Setup, TAILRACE } from "../runner/setups.ts";
import { median } from "../runner/statistics.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { checkError, checkRecordCount, createTopic, type Topic, until, untilServing } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

/** `BENCH_SHRINK=10` divides the partition counts and log sizes by ten, for a trial run. */
const SHRINK = Number(process.env.BENCH_SHRINK ?? 1);
const MANY = 16 * Math.round(10_000 / 16 / SHRINK);
const FEW = 64;
const MAX_RUN_BYTES = 2 * GIB;

/** Batches of 1 KB, sixteen to a request. */
const SMALL: ProduceShape = {
  recordBytes: 100,
  recordsPerBatch: 9,
  batchesPerRequest: 16,
  connections: 1,
  inFlight: 20,
};
const BULK: ProduceShape = {
  recordBytes: 1000,
  recordsPerBatch: 500,
  batchesPerRequest: 1,
  connections: 2,
  inFlight: 5,
};

const LOOKUP = { sizeBytes: (10 * GIB) / SHRINK, batchBytes: 16_000, count: 500 };

const WITH_FEW: Setup = { ...TAILRACE, name: `${TAILRACE.name}, ${FEW} partitions` };
const WITH_MANY: Setup = { ...TAILRACE, name: `${TAILRACE.name}, ${MANY} partitions` };

export const scale: Suite = {
  name: "scale",
  title: "Many partitions, large logs and restarts",
  cold: true,
  metrics: {
    readyMs: { title: "ms until all serve", showsRange: true },
    stopMs: { title: "ms to stop" },
    perSecond: { title: "k records/s", per: 1000, showsRange: true },
    byOffsetMs: { title: "ms by offset" },
    byTimeMs: { title: "ms by time" },
    tenthResidentBytes: { title: "Resident MiB at a tenth", per: MIB },
    residentBytes: { title: "Resident MiB", per: MIB },
  },
  loads: [
    tenTimesSooner("create", `Create ${MANY} partitions`, create),
    tenTimesSooner("restart-many", `SIGKILL, ${MANY} written partitions`, (trial) =>
      restart(trial, MANY, SMALL, { rounds: 10 }),
    ),
    tenTimesSooner("restart-large", `SIGKILL, ${4 / SHRINK} GB in 50`, (trial) =>
      restart(trial, 50, BULK, { sizeBytes: 4e9 / SHRINK }),
    ),
    {
      name: "spread",
      title: "Produce, 1 KB batches",
      setups: [WITH_FEW, WITH_MANY],
      comparisons: [{ metric: "perSecond", of: WITH_MANY, to: WITH_FEW, atLeast: 0.8 }],
      run: (trial) => spread(trial, trial.setup === WITH_FEW ? FEW : MANY),
    },
    { name: "lookup", title: `Lookups in ${10 / SHRINK} GiB`, setups: [TAILRACE], comparisons: [], run: lookup },
  ],
};

function tenTimesSooner(name: string, title: string, run: Load["run"]): Load {
  const comparisons = [{ metric: "readyMs", of: TAILRACE, to: KAFKA, atMost: 1 / 10 }];
  return { name, title, setups: [TAILRACE, KAFKA], comparisons, run };
}

/** Lends a process of its own, and removes its data afterwards. */
async function withServer(trial: Trial, use: (server: LoneServer) => Promise<Figures>): Promise<Figures> {
  await trial.settle();
  const server = await trial.servers.start(trial.setup);
  const figures = await use(server);
  await server.kill();
  rmSync(server.dataDir, { recursive: true });
  return figures;
}

async function write(topic: Topic, shape: ProduceShape, limits: Limits): Promise<number> {
  const producer = await Producer.connect(topic, shape);
  return producer.send(limits).finally(() => producer.close());
}

/** From the request until every partition has acknowledged a batch. */
function create(trial: Trial): Promise<Figures> {
  return withServer(trial, async (server) => {
    await write(await createTopic(server, SMALL.batchesPerRequest), SMALL, { rounds: 100 });
    const startMs = performance.now();
    await write(await createTopic(server, MANY), SMALL, { rounds: 1 });
    return { readyMs: performance.now() - startMs, residentBytes: residentBytes(server.pid) };
  });
}

/** The kill follows the last acknowledgement at once. The time runs from the spawn until every partition answers. */
function restart(trial: Trial, partitionCount: number, shape: ProduceShape, limits: Limits): Promise<Figures> {
  return withServer(trial, async (killed) => {
    const before = await createTopic(killed, partitionCount);
    const records = await write(before, shape, limits);
    await killed.kill();
    const server = await trial.servers.start(trial.setup, killed.dataDir);
    const answeredAtMs = performance.now();
    const topic = { ...before, server };
    await untilServing(topic);
    const readyMs = server.startMs + performance.now() - answeredAtMs;
    await checkRecordCount(topic, records);
    await write(topic, shape, { rounds: 1 });
    const stopAtMs = performance.now();
    await server.stop();
    return { readyMs, stopMs: performance.now() - stopAtMs };
  });
}

function spread(trial: Trial, partitionCount: number): Promise<Figures> {
  return withServer(trial, async (server) => {
    const topic = await createTopic(server, partitionCount);
    const limits = { seconds: trial.seconds, sizeBytes: MAX_RUN_BYTES };
    const leadIn = await write(topic, SMALL, limits);
    // Directories are made in the background, too slowly for the broker to look busy.
    const isMade = (name: string): boolean => name.startsWith(`${topic.name}-`);
    await until(
      "every partition's directory",
      () => readdirSync(server.logDir).filter(isMade).length === partitionCount,
    );
    await trial.settle(MAX_RUN_BYTES);
    const producer = await Producer.connect(topic, SMALL);
    const [records, usage] = await trial.measure(topic, () => producer.send(limits));
    producer.close();
    await checkRecordCount(topic, leadIn + records);
    return { perSecond: records / usage.elapsedSeconds, residentBytes: usage.peakResidentBytes };
  });
}

/** Each batch has one record, whose time is a millisecond after the last one's. Times are medians of round trips. */
function lookup(trial: Trial): Promise<Figures> {
  return withServer(trial, async (server) => {
    const topic = await createTopic(server, 1, { durability: "page-cache" });
    const client = await WireClient.connect(server.bootstrap);
    const total = Math.floor(LOOKUP.sizeBytes / LOOKUP.batchBytes);
    const firstMs = Date.now() - total;
    const tenth = Math.floor(total / 10);
    await fill(client, topic, firstMs, 0, tenth);
    await timeLookups(client, topic, firstMs, tenth);
    const tenthResidentBytes = residentBytes(server.pid);
    await fill(client, topic, firstMs, tenth, total);
    const times = await timeLookups(client, topic, firstMs, total);
    await client.close();
    return { ...times, tenthResidentBytes, residentBytes: residentBytes(server.pid) };
  });
}

async function fill(client: WireClient, topic: Topic, firstMs: number, from: number, to: number): Promise<void> {
  const value = Buffer.alloc(LOOKUP.batchBytes, "lookup");
  let next = from;
  const lane = async (): Promise<void> => {
    while (next < to) {
      const records = buildBatch([{ value, timestampMs: firstMs + next++ }]);
      const topicData = [{ topicId: topic.id, partitionData: [{ index: 0, records }] }];
      const { responses } = await client.call(Produce, Produce.maxVersion, { acks: 1, timeoutMs: 60_000, topicData });
      checkError("Produce", responses[0]!.partitionResponses[0]!.error);
    }
  };
  await Promise.all(Array.from({ length: 32 }, lane));
}

/** Looks the same offsets up twice, and times the second round. */
async function timeLookups(client: WireClient, topic: Topic, firstMs: number, endOffset: number): Promise<Figures> {
  const offsets = Array.from({ length: LOOKUP.count }, () => Math.floor(Math.random() * endOffset));
  const timed = async (find: (offset: number) => Promise<number>): Promise<number> => {
    const timesMs = [];
    for (const offset of [...offsets, ...offsets]) {
      const startMs = performance.now();
      if ((await find(offset)) !== offset) throw new Error(`A lookup missed offset ${offset}.`);
      timesMs.push(performance.now() - startMs);
    }
    return median(timesMs.slice(offsets.length));
  };
  const byOffsetMs = await timed(async (fetchOffset) => {
    const topics = [{ topicId: topic.id, partitions: [{ partition: 0, fetchOffset, partitionMaxBytes: 1 }] }];
    const { responses } = await client.call(Fetch, Fetch.maxVersion, {
      maxWaitMs: 0,
      minBytes: 1,
      isolationLevel: 0,
      topics,
    });
    return baseOffsetOf(responses[0]!.partitions[0]!.records!);
  });
  const byTimeMs = await timed(async (offset) => {
    const topics = [{ name: topic.name, partitions: [{ partitionIndex: 0, timestamp: firstMs + offset }] }];
    const reply = await client.call(ListOffsets, ListOffsets.maxVersion, { replicaId: -1, topics, timeoutMs: 60_000 });
    return reply.topics[0]!.partitions[0]!.offset;
  });
  return { byOffsetMs, byTimeMs };
}
