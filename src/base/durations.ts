/** The upper bounds of the buckets. One more takes all that is longer. */
export const DURATION_BOUNDS_MS: readonly number[] = [
  0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000,
];

/** A histogram of how long something took. Adding to it allocates nothing. */
export class Durations {
  /** By bucket, not cumulative. */
  readonly counts = new Float64Array(DURATION_BOUNDS_MS.length + 1);
  totalMs = 0;

  add(durationMs: number): void {
    let bucket = 0;
    while (bucket < DURATION_BOUNDS_MS.length && durationMs > DURATION_BOUNDS_MS[bucket]!) bucket++;
    this.counts[bucket]!++;
    this.totalMs += durationMs;
  }

  get count(): number {
    return this.counts.reduce((sum, count) => sum + count, 0);
  }
}

/** Estimates from the buckets' counts, as Prometheus does. Undefined if they are all empty. */
export function quantileMs(counts: Float64Array, share: number): number | undefined {
  let rank = share * counts.reduce((sum, count) => sum + count, 0);
  for (const [bucket, count] of counts.entries()) {
    if (count > 0 && rank <= count) {
      const fromMs = DURATION_BOUNDS_MS[bucket - 1] ?? 0;
      return fromMs + (((DURATION_BOUNDS_MS[bucket] ?? fromMs) - fromMs) * rank) / count;
    }
    rank -= count;
  }
  return undefined;
}
