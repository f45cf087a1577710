const SMALLEST_MS = 0.001;
/** Each bucket is 1% wider than the one before, and the last begins after a day. */
const GROWTH = Math.log(1.01);
const BUCKETS = 2560;

export interface Percentiles {
  readonly mean: number;
  readonly p50: number;
  readonly p95: number;
  readonly p99: number;
  readonly p999: number;
  readonly max: number;
}

/** Latencies, in fixed memory. A percentile is never too low, and at most 1% too high. */
export class Histogram {
  readonly #counts = new Float64Array(BUCKETS);
  #count = 0;
  #sumMs = 0;
  #maxMs = 0;

  add(latencyMs: number): void {
    const bucket = Math.ceil(Math.log(Math.max(1, latencyMs / SMALLEST_MS)) / GROWTH);
    this.#counts[Math.min(bucket, BUCKETS - 1)]!++;
    this.#count++;
    this.#sumMs += latencyMs;
    this.#maxMs = Math.max(this.#maxMs, latencyMs);
  }

  /** In milliseconds; null while there are none. */
  percentiles(): Percentiles | null {
    if (this.#count === 0) return null;
    const at = (fraction: number): number => {
      let wanted = Math.ceil(fraction * this.#count);
      const bucket = this.#counts.findIndex((count) => (wanted -= count) <= 0);
      return Math.min(this.#maxMs, SMALLEST_MS * Math.exp(bucket * GROWTH));
    };
    const mean = this.#sumMs / this.#count;
    return { mean, p50: at(0.5), p95: at(0.95), p99: at(0.99), p999: at(0.999), max: this.#maxMs };
  }
}
