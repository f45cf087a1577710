// Prometheus' text format, version 0.0.4. prom-client builds a scrape in one go, and keeps a copy of every series.
import { type Clock, pacer } from "../../base/clock.ts";
import { DURATION_BOUNDS_MS, type Durations } from "../../base/durations.ts";
import type { Metric, Series } from "./metric.ts";
import type { Scene } from "./scene.ts";

export const CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

const CHUNK_LENGTH = 32_768;
const BOUNDS = [...DURATION_BOUNDS_MS.map((boundMs) => String(boundMs / 1000)), "+Inf"];

/** Yields to the event loop between chunks. */
export async function expose(metrics: readonly Metric[], scene: Scene, clock: Clock): Promise<Buffer<ArrayBuffer>> {
  const pace = pacer(clock);
  const chunks: Buffer[] = [];
  let text = "";
  for (const metric of metrics) {
    const { name, help, type, labels = [] } = metric;
    let head = `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
    const found = metric.read(scene) ?? [];
    for (const series of typeof found === "number" ? [[found] as const] : found) {
      const [value] = series;
      const pairs = pairsOf(labels, series);
      text += head + (typeof value === "number" ? line(name, pairs, value) : histogram(name, pairs, value));
      head = "";
      if (text.length < CHUNK_LENGTH) continue;
      chunks.push(Buffer.from(text));
      text = "";
      await pace();
    }
    await pace();
  }
  return Buffer.concat([...chunks, Buffer.from(text)]);
}

function pairsOf(labels: readonly string[], series: Series<unknown>): string {
  let pairs = "";
  for (let at = 0; at < labels.length; at++) {
    const value = series[at + 1] as string | number;
    pairs += `${at === 0 ? "" : ","}${labels[at]!}="${typeof value === "number" ? value : escaped(value)}"`;
  }
  return pairs;
}

function escaped(value: string): string {
  if (!/[\\"\n]/.test(value)) return value;
  return value.replace(/[\\"\n]/g, (character) => (character === "\n" ? "\\n" : `\\${character}`));
}

function line(name: string, pairs: string, value: number): string {
  return pairs === "" ? `${name} ${value}\n` : `${name}{${pairs}} ${value}\n`;
}

function histogram(name: string, pairs: string, { counts, totalMs }: Durations): string {
  let [text, count] = ["", 0];
  for (const [bucket, bound] of BOUNDS.entries()) {
    count += counts[bucket]!;
    text += line(`${name}_bucket`, `${pairs}${pairs && ","}le="${bound}"`, count);
  }
  return text + line(`${name}_sum`, pairs, totalMs / 1000) + line(`${name}_count`, pairs, count);
}
