import type { Timer } from "../../base/clock.ts";
import { quantileMs } from "../../base/durations.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { Produce } from "../../protocol/messages/produce.ts";
import type { ReportBroker } from "../../protocol/private/reports.ts";
import type { Traffic } from "../../replication/traffic.ts";
import { directoryUses } from "./logs.ts";
import type { ObservedWorld } from "./world.ts";

type Sample = ResponseOf<typeof ReportBroker>["samples"][number];

interface Reading {
  readonly atMs: number;
  readonly traffic: Traffic;
  readonly produceCounts: Float64Array;
}

const PERIOD_MS = 1000;
/** How far back the samples go, and how long they go on being taken after the last look at them. */
const SPAN_MS = 15 * 60_000;
/** A stall of up to this many seconds leaves no hole, which would show as a dip in the cluster's sum. */
const MAX_FILLED_SAMPLES = 10;

/** Takes a sample at each whole second of the wall clock, so that several brokers' samples can be added up. */
export class Sampler {
  readonly #world: ObservedWorld;
  #samples: Sample[] = [];
  #timer: Timer | undefined;
  #askedAtMs = 0;
  #closed = false;

  constructor(world: ObservedWorld) {
    this.#world = world;
  }

  /** Those after that time, or else the newest alone. The first call starts the sampling, and gets none. */
  after(timeMs: number): Sample[] {
    this.#askedAtMs = this.#world.host.clock.elapsedMs();
    if (this.#timer === undefined) this.#wait(this.#read());
    return this.#samples.slice(this.#samples.findIndex((sample) => sample.timeMs > timeMs));
  }

  close(): void {
    this.#closed = true;
    this.#timer?.cancel();
  }

  #wait(before: Reading): void {
    if (this.#closed) return;
    const { clock } = this.#world.host;
    const leftMs = PERIOD_MS - (clock.nowMs() % PERIOD_MS);
    // A timer can fire a little early, and a rate over a moment says nothing.
    this.#timer = clock.after(leftMs < PERIOD_MS / 4 ? leftMs + PERIOD_MS : leftMs, () => void this.#take(before));
  }

  #read(): Reading {
    const { host, replicas, server } = this.#world;
    const produceCounts = server.meters.of(Produce).durations.counts.slice();
    return { atMs: host.clock.elapsedMs(), traffic: replicas.traffic(), produceCounts };
  }

  async #take(before: Reading): Promise<void> {
    const now = this.#read();
    if (now.atMs - this.#askedAtMs > SPAN_MS) {
      this.#timer = undefined;
      this.#samples = [];
      return;
    }
    const timeMs = Math.round(this.#world.host.clock.nowMs() / PERIOD_MS) * PERIOD_MS;
    const logBytes = (await directoryUses(this.#world)).reduce((sum, use) => sum + use.logBytes, 0);
    this.#add({ ...ratesBetween(before, now), timeMs, logBytes });
    this.#wait(now);
  }

  #add(sample: Sample): void {
    const kept = this.#samples.filter(({ timeMs }) => timeMs < sample.timeMs && timeMs > sample.timeMs - SPAN_MS);
    const gap = (sample.timeMs - (kept.at(-1)?.timeMs ?? -Infinity)) / PERIOD_MS;
    for (let back = gap <= MAX_FILLED_SAMPLES ? gap - 1 : 0; back >= 0; back--) {
      kept.push({ ...sample, timeMs: sample.timeMs - back * PERIOD_MS });
    }
    this.#samples = kept;
  }
}

function ratesBetween(before: Reading, now: Reading): Omit<Sample, "timeMs" | "logBytes"> {
  const rateOf = (counter: "bytesIn" | "bytesOut" | "recordsIn"): number =>
    Math.round(((now.traffic[counter] - before.traffic[counter]) * 1000) / (now.atMs - before.atMs));
  const counts = now.produceCounts.map((count, bucket) => count - before.produceCounts[bucket]!);
  const microsAt = (share: number): number => {
    const durationMs = quantileMs(counts, share);
    return durationMs === undefined ? -1 : Math.round(durationMs * 1000);
  };
  return {
    bytesInPerSecond: rateOf("bytesIn"),
    bytesOutPerSecond: rateOf("bytesOut"),
    recordsInPerSecond: rateOf("recordsIn"),
    produceMedianMicros: microsAt(0.5),
    produceP99Micros: microsAt(0.99),
  };
}
