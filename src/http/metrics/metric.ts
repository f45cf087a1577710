import type { Durations } from "../../base/durations.ts";
import type { Scene } from "./scene.ts";

/** A value, and then its labels' values in order. */
export type Series<Value> = readonly [value: Value, ...labels: (string | number)[]];

interface Described {
  readonly name: string;
  readonly help: string;
  readonly labels?: readonly string[];
  /** The JMX name, or the exporter's metric, that it takes the place of. */
  readonly kafka?: string;
}

/** One row of the table that drives both the scrape and docs/monitoring.md. Without a series it is left out. */
export type Metric = Described &
  (
    | { readonly type: "counter" | "gauge"; read(scene: Scene): Iterable<Series<number>> | number | undefined }
    | { readonly type: "histogram"; read(scene: Scene): Iterable<Series<Durations>> }
  );
