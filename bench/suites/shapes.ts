// Loads that real clusters meet, and that the other suites leave out. None should be slower than on Kafka.
import { KIB, MIB } from "../../src/base/bytes.ts";
import { COMPRESSIONS, type Compression } from "../../src/protocol/compression/names.ts";
import { readResponse } from "../../src/protocol/framing.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { requestFrame } from "../../test/support/wire-client.ts";
import { Connection } from "../generator/connection.ts";
import { eventBatch } from "../generator/events.ts";
import { fetchFrame, produceFrame, readFetchReply, readProduceReply } from "../generator/messages.ts";
import { KAFKA, type Settings, type Setup, TAILRACE, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import type { Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";
import { produceTo, type Shape, SHAPES } from "./produce.ts";

/** About 16 KB before compression. */
const EVENTS_PER_BATCH = 90;
const MANY_PARTITIONS = 10_000;

export const shapes: Suite = {
  name: "shapes",
  title: "Other shapes of load",
  metrics: {
    perSecond: { title: "k/s", per: 1000, showsRange: true },
    perCpuSecond: { title: "k/CPU-s", per: 1000 },
    storedBytes: { title: "Bytes a record" },
    brokerCores: { title: "Broker cores" },
    generatorCores: { title: "Generator cores" },
  },
  loads: [
    ...COMPRESSIONS.map((codec) => producing(codec, `JSON records, compression ${codec}`, EVENTS_PER_BATCH, codec)),
    producing("idempotent", "JSON records, idempotent", EVENTS_PER_BATCH, "none", { isIdempotent: true }),
    producing("compacted", "JSON records, to a compacted topic", EVENTS_PER_BATCH, "none", {
      topicSettings: { "cleanup.policy": "compact" },
    }),
    producing("connections", "Keyed batches of 3, from 500 connections", 3, "none", {
      partitions: 500,
      connections: 500,
      inFlight: 1,
    }),
    load("waiting", "Deliveries of one record to 1,000 waiting consumers", 1, (trial, topic) =>
      fanOut(trial, topic, 1000, 1),
    ),
    load("fan-out", "Deliveries of 16 KB batches to 20 consumers", 1, (trial, topic) =>
      fanOut(trial, topic, 20, EVENTS_PER_BATCH),
    ),
    load("metadata", "Partitions described by Metadata, 10,000 a reply", MANY_PARTITIONS, describe, {
      setups: [TAILRACE, KAFKA],
    }),
  ],
};

interface Options {
  readonly setups?: readonly Setup[];
  readonly topicSettings?: Settings;
}

function load(
  name: string,
  title: string,
  partitions: number,
  run: (trial: Trial, topic: Topic) => Promise<Figures>,
  { setups = [TAILRACE_PAGE_CACHE, KAFKA, TAILRACE], topicSettings }: Options = {},
): Load {
  const [first, , ...others] = setups;
  return {
    name,
    title,
    setups,
    comparisons: [
      ...["perSecond", "perCpuSecond"].map((metric) => ({ metric, of: first!, to: KAFKA, atLeast: 1 })),
      ...others.map((of) => ({ metric: "perSecond", of, to: KAFKA, atLeast: 1 })),
    ],
    // Kafka takes half a minute to make many partitions, which would be all of the warm-up.
    run: (trial) =>
      trial.withTopic(
        Math.min(partitions, trial.isWarmup ? 500 : Infinity),
        (topic) => run(trial, topic),
        topicSettings,
      ),
  };
}

function producing(
  name: string,
  title: string,
  count: number,
  codec: Compression,
  changes: Partial<Shape> & Options = {},
): Load {
  const shape = { ...SHAPES["100b"], recordsPerBatch: count, ...changes };
  return load(
    name,
    title,
    shape.partitions,
    async (trial, topic) => {
      const batch = eventBatch(count, codec);
      return { ...(await produceTo(trial, topic, { ...shape, batch })), storedBytes: batch.length / count };
    },
    changes,
  );
}

/** Repeats a round, which returns how many things it did. */
async function repeat(trial: Trial, topic: Topic, round: () => Promise<number>): Promise<Figures> {
  await round();
  await trial.settle(256 * MIB);
  const [count, usage] = await trial.measure(topic, async () => {
    let done = 0;
    for (const deadlineMs = performance.now() + trial.seconds * 1000; performance.now() < deadlineMs;)
      done += await round();
    return done;
  });
  return { ...usage, perSecond: count / usage.elapsedSeconds, perCpuSecond: count / usage.brokerCpuSeconds };
}

/** Every consumer asks for what follows the log's end, and then one batch is written. */
async function fanOut(trial: Trial, topic: Topic, consumerCount: number, recordCount: number): Promise<Figures> {
  const connections: Connection[] = [];
  while (connections.length <= consumerCount) connections.push(await Connection.open(topic.server.bootstrap, 32 * KIB));
  const [producer, ...consumers] = connections;
  const batchFrame = produceFrame(topic, [0], eventBatch(recordCount, "none"));
  let endOffset = 0;
  const figures = await repeat(trial, topic, async () => {
    const frame = fetchFrame(topic, new Map([[0, endOffset]]));
    const arrivals = consumers.map((consumer) =>
      consumer.call(frame, (reader) => readFetchReply(reader, new Map([[0, endOffset]]))),
    );
    await Promise.all([...arrivals, producer!.call(batchFrame, readProduceReply)]);
    endOffset += recordCount;
    return consumerCount * recordCount;
  });
  for (const connection of connections) connection.close();
  return figures;
}

/** Only the first reply is decoded, which costs the generator more than the broker. The rest must be of its size. */
async function describe(trial: Trial, topic: Topic): Promise<Figures> {
  const connection = await Connection.open(topic.server.bootstrap, MIB);
  const frame = requestFrame(Metadata, Metadata.maxVersion, { topics: [{ name: topic.name }] });
  const [sizeBytes, count] = await connection.call(frame, (reader) => {
    const replyBytes = reader.remaining;
    reader.int32();
    return [replyBytes, readResponse(reader, Metadata, Metadata.maxVersion).topics[0]!.partitions.length] as const;
  });
  if (count !== topic.partitions.length) throw new Error(`Metadata described ${count} partitions.`);
  const figures = await repeat(trial, topic, async () => {
    if ((await connection.call(frame, (reader) => reader.remaining)) !== sizeBytes)
      throw new Error("Metadata changed.");
    return count;
  });
  connection.close();
  return figures;
}
