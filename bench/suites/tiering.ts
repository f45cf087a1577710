// One consumer catches up on a partition that is wholly in a real S3 server, on this machine.
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../../src/base/bytes.ts";
import { parseStoreUrl } from "../../src/base/object-store-url.ts";
import { pagesOf } from "../../src/base/object-store.ts";
import { openObjectStore } from "../../src/host/objects/open.ts";
import { ListOffsets, OffsetQuery } from "../../src/protocol/messages/list-offsets.ts";
import { type S3, startS3 } from "../../test/support/s3.ts";
import { readAll, timeProduce } from "../generator/probes.ts";
import { Producer } from "../generator/producer.ts";
import { ask } from "../runner/servers.ts";
import type { Setup } from "../runner/setups.ts";
import { quantile, sum } from "../runner/statistics.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { createTopic, type Topic, until } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

/** Several times the broker's cache, so that every pass downloads all of it. */
const SIZE_BYTES = 512 * MIB;
const FILL = { recordBytes: 1000, recordsPerBatch: 16, batchesPerRequest: 1, connections: 1, inFlight: 5 };
const TIERED = {
  "remote.storage.enable": "true",
  "segment.bytes": String(128 * MIB),
  "local.retention.ms": "1000",
  "file.delete.delay.ms": "0",
};
const PREFIX = "bench";
/** What one connection to S3 gives, roughly. */
const PACED_BYTES_PER_SECOND = 100e6;

const CATCH_UP: Setup = { name: "Tailrace catch-up", broker: "tailrace" };
/** Whole objects, one after another, by a client that drops the bytes. */
const PLAIN: Setup = { name: "Plain download", broker: "tailrace" };
const IDLE: Setup = { name: "No reader", broker: "tailrace" };

interface Site {
  readonly s3: S3;
  readonly topic: Topic;
  readonly probed: Topic;
  readonly recordCount: number;
  readonly objects: readonly { key: string; sizeBytes: number }[];
}

type Pace = (sizeBytes: number) => Promise<unknown> | undefined;

let prepared: Promise<Site> | undefined;

export const tiering: Suite = {
  name: "tiering",
  title: "Remote reads",
  cold: true,
  metrics: {
    perSecond: { title: "MB/s", per: 1e6, showsRange: true },
    brokerCores: { title: "Broker cores" },
    p99Ms: { title: "Produce p99 ms", showsRange: true },
    maxMs: { title: "Max ms" },
  },
  loads: [
    {
      name: "catch-up",
      title: "Reading",
      setups: [CATCH_UP, PLAIN],
      comparisons: [{ metric: "perSecond", of: CATCH_UP, to: PLAIN, atLeast: 0.8 }],
      run: (trial) => measure(trial, Infinity, false),
    },
    producing("produce", "Produce, reading at full speed", Infinity),
    producing("produce-paced", "Produce, reading at 100 MB/s", PACED_BYTES_PER_SECOND),
  ],
};

/** The plain download shows what the store itself, on the same cores, does to a produce. */
function producing(name: string, title: string, bytesPerSecond: number): Load {
  return {
    name,
    title,
    setups: [IDLE, CATCH_UP, PLAIN],
    comparisons: [
      { metric: "p99Ms", of: CATCH_UP, to: IDLE, atMost: 1.5 },
      { metric: "p99Ms", of: CATCH_UP, to: PLAIN },
    ],
    run: (trial) => measure(trial, bytesPerSecond, true),
  };
}

async function measure(trial: Trial, bytesPerSecond: number, produces: boolean): Promise<Figures> {
  const site = await (prepared ??= prepare(trial));
  let sizeBytes = 0;
  const read = async (): Promise<void> => {
    if (trial.setup === IDLE) return sleep(trial.seconds * 1000);
    for (const deadlineMs = performance.now() + trial.seconds * 1000; performance.now() < deadlineMs;) {
      const pace = pacer(bytesPerSecond);
      await (trial.setup === PLAIN ? download(site, pace) : readAll(site.topic, site.recordCount, pace));
      sizeBytes += sum(site.objects.map((object) => object.sizeBytes));
    }
  };
  const [latenciesMs, usage] = await trial.measure(site.topic, () =>
    produces ? timeProduce(site.probed, read()) : read().then(() => undefined),
  );
  return {
    ...usage,
    perSecond: sizeBytes / usage.elapsedSeconds,
    ...(latenciesMs && { p99Ms: quantile(latenciesMs, 0.99), maxMs: quantile(latenciesMs, 1) }),
  };
}

function pacer(bytesPerSecond: number): Pace {
  const startMs = performance.now();
  return (sizeBytes) => {
    const aheadMs = startMs + (sizeBytes / bytesPerSecond) * 1000 - performance.now();
    return aheadMs > 5 ? sleep(aheadMs) : undefined;
  };
}

async function download({ s3, objects }: Site, pace: Pace): Promise<void> {
  let sizeBytes = 0;
  for (const { key } of objects) {
    const { url, headers } = await s3.client.sign(`${s3.endpoint}/${s3.bucket}/${PREFIX}/${key}`);
    await new Promise((resolve, reject) => {
      get(url, { headers: Object.fromEntries(headers), agent: false }, (reply) => {
        if (reply.statusCode !== 200) reject(new Error(`The store answers ${reply.statusCode} for ${key}.`));
        reply.on("end", resolve).on("error", reject);
        reply.on("data", ({ length }: Buffer) => {
          const pause = pace((sizeBytes += length));
          if (pause === undefined) return;
          reply.pause();
          void pause.then(() => reply.resume());
        });
      }).on("error", reject);
    });
  }
}

/** Fills the topic, waits until nothing of it is local, and warms the store and the broker. */
async function prepare(trial: Trial): Promise<Site> {
  const { servers } = trial;
  const s3 = await startS3();
  Object.assign(process.env, s3.env);
  const brokerSettings = { "remote.log.storage.url": s3.url(PREFIX), "remote.log.manager.task.interval.ms": "500" };
  const server = await servers.shared({ ...CATCH_UP, brokerSettings });
  servers.backends.push(s3);
  const [topic, probed] = [await createTopic(server, 1, TIERED), await createTopic(server, 1)];
  const producer = await Producer.connect(topic, FILL);
  const recordCount = await producer.send({ sizeBytes: SIZE_BYTES });
  producer.close();
  const topics = [{ name: topic.name, partitions: [{ partitionIndex: 0, timestamp: OffsetQuery.EARLIEST_LOCAL }] }];
  await until("the uploads", async () => {
    const reply = await ask(server, ListOffsets, { replicaId: -1, topics, timeoutMs: 0 });
    return reply.topics[0]!.partitions[0]!.offset === recordCount;
  });

  const store = await openObjectStore(parseStoreUrl(s3.url(PREFIX)));
  const objects = [];
  for await (const page of pagesOf(store, { prefix: "" }, new AbortController().signal)) {
    objects.push(...page.objects.filter(({ key }) => key.endsWith(".log")));
  }
  store.close();
  const site = { s3, topic, probed, recordCount, objects };
  await download(site, pacer(Infinity));
  await timeProduce(probed, readAll(topic, recordCount));
  await trial.settle();
  return site;
}
