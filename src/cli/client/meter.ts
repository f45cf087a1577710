import { grouped, plural, size } from "./format.ts";
import { Histogram } from "./histogram.ts";
import { withProgress } from "./progress.ts";
import type { Session } from "./session.ts";

const ms = (latencyMs: number): string => `${latencyMs.toFixed(latencyMs < 10 ? 2 : 1)} ms`;

/** Counts a `perf` run, shows how it goes, and prints its result. */
export class Meter {
  records = 0;
  bytes = 0;
  readonly latencies: Histogram = new Histogram();
  readonly startMs: number = performance.now();
  #shown = { records: 0, bytes: 0, atMs: this.startMs };

  get elapsedMs(): number {
    return performance.now() - this.startMs;
  }

  count(records: number, bytes: number): void {
    this.records += records;
    this.bytes += bytes;
  }

  /** After Ctrl-C it prints what it has so far. Returns the exit status. */
  async run(session: Session, work: () => Promise<void>): Promise<number | undefined> {
    await withProgress(() => this.#progress(), work).catch((error) => {
      if (session.signalled === undefined) throw error;
    });
    const { records, bytes } = this;
    const seconds = this.elapsedMs / 1000;
    const latencyMs = this.latencies.percentiles();
    const rates = { recordsPerSecond: records / seconds, bytesPerSecond: bytes / seconds };
    await session.print({ records, bytes, seconds, ...rates, latencyMs }, () => {
      const total = `${plural(records, "record")} (${size(bytes)}) in ${seconds.toFixed(2)} s: ${rate(records, bytes, seconds)}`;
      if (latencyMs === null) return [total];
      const figures = Object.entries(latencyMs).map(([name, value]) => `${name.replace("999", "99.9")} ${ms(value)}`);
      return [total, `Latency: ${figures.join(", ")}`];
    });
    return session.signalled;
  }

  /** The rates are those since the last call. */
  #progress(): string {
    const before = this.#shown;
    const now = (this.#shown = { records: this.records, bytes: this.bytes, atMs: performance.now() });
    const recent = rate(now.records - before.records, now.bytes - before.bytes, (now.atMs - before.atMs) / 1000);
    const found = this.latencies.percentiles();
    return `${plural(now.records, "record")}, ${recent}${found ? `, p50 ${ms(found.p50)}, p99 ${ms(found.p99)}` : ""}`;
  }
}

function rate(records: number, bytes: number, seconds: number): string {
  return `${grouped(records / seconds)} records/s, ${size(bytes / seconds)}/s`;
}
