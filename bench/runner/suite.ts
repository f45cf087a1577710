// What a suite declares. The runner does the warm-up, the alternation and the tables.
import type { Setup } from "./setups.ts";
import type { Trial } from "./trial.ts";

/** One run's figures, by metric. */
export type Figures = Record<string, number>;

export interface Metric {
  readonly title: string;
  /** What a figure is divided by to be in the title's unit. */
  readonly per?: number;
  /** The lowest and highest run follow the median. */
  readonly showsRange?: boolean;
  /** A target for every run, in the title's unit. */
  readonly atMost?: number;
}

/** The ratio of two set-ups' medians, with the bound that it should keep, if any. */
export interface Comparison {
  readonly metric: string;
  readonly of: Setup;
  readonly to: Setup;
  readonly atLeast?: number;
  readonly atMost?: number;
}

export interface Load {
  /** `--only` takes it after the suite's name and a slash. */
  readonly name: string;
  readonly title: string;
  /** In running order, so brokers should take turns. */
  readonly setups: readonly Setup[];
  readonly comparisons: readonly Comparison[];
  run(trial: Trial): Promise<Figures>;
}

export interface Suite {
  readonly name: string;
  readonly title: string;
  /** Its runs start processes of their own, so there is nothing to warm up. */
  readonly cold?: boolean;
  /** The columns of its table. */
  readonly metrics: Readonly<Record<string, Metric>>;
  readonly loads: readonly Load[];
}
