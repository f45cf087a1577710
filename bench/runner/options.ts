import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { CACHE_DIR } from "../../test/support/kafka.ts";
import { BROKERS, type Settings } from "./setups.ts";
import type { Suite } from "./suite.ts";

export const RESULTS_DIR = join(CACHE_DIR, "bench");

export interface Options {
  readonly only?: string[];
  readonly brokers: string[];
  readonly setups?: string[];
  readonly seconds: number;
  readonly runs: number;
  readonly warmup: number;
  readonly nodeOption?: string[];
  readonly override?: Settings;
  readonly dataDir: string;
}

/** Reads the command line, and narrows the suites to the loads and set-ups that it picks. */
export function parseOptions(all: readonly Suite[]): { options: Options; suites: Suite[] } {
  const loadNames = all.flatMap((suite) => suite.loads.map((load) => `${suite.name}/${load.name}`));
  const command = new Command("npm run bench --")
    .description("Runs Tailrace and Kafka in turn on the same loads. See docs/performance.md.")
    .option("--only <names>", "suites or loads, with commas", listOf([...all.map(({ name }) => name), ...loadNames]))
    .option("--brokers <names>", "brokers, with commas", listOf(BROKERS), [...BROKERS])
    .option("--setups <words>", "only set-ups whose name has one of these, such as page-cache", (s) => s.split(","))
    .option("--seconds <n>", "length of one run", numberFrom(0.1), 2)
    .option("--runs <n>", "runs of each set-up", numberFrom(1, Number.isInteger), 3)
    .option("--warmup <seconds>", "load that Kafka gets before its first run; Tailrace gets less", numberFrom(0), 30)
    .option("--node-option <flag>", "a flag for Tailrace's Node, such as --cpu-prof; repeatable", addFlag)
    .option("--override <key=value>", "a broker setting for Tailrace; repeatable", addSetting)
    .option("--data-dir <path>", "a folder on the disk to measure", RESULTS_DIR)
    .addHelpText("after", `\nLoads:\n  ${loadNames.join("\n  ")}`);
  const options = command.parse().opts<Options>();
  const suites = all.map((suite) => narrow(suite, options)).filter((suite) => suite.loads.length > 0);
  if (suites.length === 0) command.error("error: these options leave nothing to run");
  if (process.platform !== "linux") command.error("error: the benchmark reads /proc, so it needs Linux");
  return { options, suites };
}

function narrow(suite: Suite, { only, brokers, setups }: Options): Suite {
  const loads = suite.loads
    .filter((load) => !only || only.includes(suite.name) || only.includes(`${suite.name}/${load.name}`))
    .map((load) => ({
      ...load,
      setups: load.setups.filter(
        ({ broker, name }) => brokers.includes(broker) && (!setups || setups.some((word) => name.includes(word))),
      ),
    }));
  return { ...suite, loads: loads.filter((load) => load.setups.length > 0) };
}

function listOf(known: readonly string[]): (text: string) => string[] {
  return (text) => {
    const names = text.split(",");
    if (names.every((name) => known.includes(name))) return names;
    throw new InvalidArgumentError(`Choose from ${known.join(", ")}.`);
  };
}

function numberFrom(least: number, isValid = Number.isFinite): (text: string) => number {
  return (text) => {
    if (isValid(Number(text)) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a ${isValid === Number.isInteger ? "whole " : ""}number from ${least} up.`);
  };
}

function addFlag(flag: string, flags: string[] = []): string[] {
  return [...flags, flag];
}

function addSetting(text: string, settings: Settings = {}): Settings {
  const equals = text.indexOf("=");
  if (equals < 1) throw new InvalidArgumentError("Write it as key=value.");
  return { ...settings, [text.slice(0, equals)]: text.slice(equals + 1) };
}
