import { KIB, MIB } from "../../src/base/bytes.ts";
import { Connection } from "../generator/connection.ts";
import { fetchFrame, produceFrame, randomBatch, readFetchReply, readProduceReply } from "../generator/messages.ts";
import { KAFKA, TAILRACE, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import { quantile } from "../runner/statistics.ts";
import type { Figures, Suite } from "../runner/suite.ts";
import { checkRecordCount } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";

const RECORD_BYTES = 100;
const LEAD_IN_RECORDS = 100;
/** Time for the broker to read a fetch and make it wait. */
const PAUSE_MS = 0.5;

export const latency: Suite = {
  name: "latency",
  title: "Produce to consume latency",
  metrics: {
    p50Ms: { title: "p50 µs", per: 1e-3, showsRange: true },
    p99Ms: { title: "p99 µs", per: 1e-3, showsRange: true },
    samples: { title: "Samples" },
  },
  loads: [
    {
      name: "waiting",
      title: "One record to a waiting fetch",
      setups: [TAILRACE_PAGE_CACHE, KAFKA, TAILRACE],
      comparisons: [
        { metric: "p50Ms", of: TAILRACE_PAGE_CACHE, to: KAFKA },
        { metric: "p99Ms", of: TAILRACE_PAGE_CACHE, to: KAFKA, atMost: 1 / 2 },
        { metric: "p50Ms", of: TAILRACE, to: KAFKA },
        { metric: "p99Ms", of: TAILRACE, to: KAFKA },
      ],
      run,
    },
  ],
};

function run(trial: Trial): Promise<Figures> {
  return trial.withTopic(1, async (topic) => {
    const producer = await Connection.open(topic.server.bootstrap, 4 * KIB);
    const consumer = await Connection.open(topic.server.bootstrap, 4 * KIB);
    const frame = produceFrame(topic, [0], randomBatch(1, RECORD_BYTES));
    const offsets = new Map([[0, 0]]);

    async function timeOneRecord(): Promise<number> {
      const arrival = consumer.call(fetchFrame(topic, offsets), (reader) => {
        const arrivedAtMs = performance.now();
        readFetchReply(reader, offsets);
        return arrivedAtMs;
      });
      // A compiler counts calls, so the warm-up makes as many as it can.
      if (!trial.isWarmup) pause(PAUSE_MS);
      const sentAtMs = performance.now();
      const [arrivedAtMs] = await Promise.all([arrival, producer.call(frame, readProduceReply)]);
      return arrivedAtMs - sentAtMs;
    }

    for (let sent = 0; sent < LEAD_IN_RECORDS; sent++) await timeOneRecord();
    await trial.settle(64 * MIB);
    const [latenciesMs, usage] = await trial.measure(topic, async () => {
      const deadlineMs = performance.now() + trial.seconds * 1000;
      const samples: number[] = [];
      while (performance.now() < deadlineMs) samples.push(await timeOneRecord());
      return samples;
    });
    producer.close();
    consumer.close();
    await checkRecordCount(topic, LEAD_IN_RECORDS + latenciesMs.length);
    return {
      ...usage,
      samples: latenciesMs.length,
      p50Ms: quantile(latenciesMs, 0.5),
      p99Ms: quantile(latenciesMs, 0.99),
    };
  });
}

const neverNotified = new Int32Array(new SharedArrayBuffer(4));

/** Sleeps for less than a timer can. */
function pause(durationMs: number): void {
  Atomics.wait(neverNotified, 0, 0, durationMs);
}
