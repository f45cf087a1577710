// A suite's runs as Markdown: one table of medians, and one of ratios and targets.
import type { Run } from "./run-suite.ts";
import type { Setup } from "./setups.ts";
import { median } from "./statistics.ts";
import type { Comparison, Figures, Load, Metric, Suite } from "./suite.ts";

const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export function reportSuite(suite: Suite, runs: readonly Run[]): string {
  const metrics = Object.entries(suite.metrics);
  const samples = (load: Load, setup: Setup, metric: string): number[] =>
    runs
      .filter((run) => run.load === load.name && run.setup === setup.name)
      .flatMap((run) => run.figures[metric] ?? []);

  const bounded = metrics.filter(([, { atMost }]) => atMost !== undefined);
  const medians = suite.loads.flatMap((load) =>
    load.setups.map((setup) => [
      load.title,
      setup.name,
      ...metrics.map(([name, metric]) => withRange(samples(load, setup, name), metric)),
      ...bounded.map(([name, { atMost, per = 1 }]) => met(Math.max(...samples(load, setup, name)) / per <= atMost!)),
    ]),
  );
  const ratios = suite.loads.flatMap((load) =>
    load.comparisons
      .filter(({ of, to }) => load.setups.includes(of) && load.setups.includes(to))
      .map((comparison) => {
        const { metric, of, to } = comparison;
        const ratio = median(samples(load, of, metric)) / median(samples(load, to, metric));
        const measure = suite.metrics[metric]!.title;
        return [load.title, `${of.name} / ${to.name}`, measure, showRatio(ratio), ...verdict(comparison, ratio)];
      }),
  );
  return [
    `### ${suite.title}`,
    table(
      [
        "Load",
        "Set-up",
        ...metrics.map(([, { title }]) => title),
        ...bounded.map(([, { atMost }]) => `At most ${atMost}`),
      ],
      medians,
    ),
    ...(ratios.length > 0 ? [table(["Load", "Compared", "Measure", "Ratio", "Target", "Met"], ratios)] : []),
  ].join("\n\n");
}

/** One run on one line. */
export function describeFigures(suite: Suite, figures: Figures): string {
  return Object.entries(suite.metrics)
    .filter(([name]) => name in figures)
    .map(([name, metric]) => `${metric.title} ${show(figures[name]!, metric)}`)
    .join("; ");
}

function verdict({ atLeast, atMost }: Comparison, ratio: number): [target: string, met: string] {
  if (atLeast !== undefined) return [`at least ${showRatio(atLeast)}`, met(ratio >= atLeast)];
  if (atMost !== undefined) return [`at most ${showRatio(atMost)}`, met(ratio <= atMost)];
  return ["", ""];
}

function met(isMet: boolean): string {
  return isMet ? "yes" : "**no**";
}

function showRatio(ratio: number): string {
  return `${threeDigits.format(ratio)}x`;
}

function show(figure: number, { per = 1 }: Metric): string {
  return threeDigits.format(figure / per);
}

function withRange(samples: readonly number[], metric: Metric): string {
  if (samples.length === 0) return "";
  const middle = show(median(samples), metric);
  if (!metric.showsRange || samples.length === 1) return middle;
  return `${middle} (${show(Math.min(...samples), metric)} to ${show(Math.max(...samples), metric)})`;
}

function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = header.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]!.length)));
  return [header, widths.map((width) => "-".repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column]!)).join(" | ")} |`)
    .join("\n");
}
