// What a broker's process holds, and whether that stays level.
import { readdirSync, readFileSync } from "node:fs";
import { run } from "../support/child.ts";

/** For each measure, the most that counts as level with an earlier figure. */
const CEILINGS = {
  residentMib: (earlier: number) => earlier * 1.05,
  /** Without mapped files, whose pages the kernel may take back and so hide a leak, and with what is swapped out. */
  privateMib: (earlier: number) => earlier * 1.05,
  descriptors: (earlier: number) => earlier + 8,
  threads: (earlier: number) => earlier + 1,
  diskMib: (earlier: number) => earlier * 1.1,
};

export type Usage = Record<keyof typeof CEILINGS, number>;

export const MEASURES = Object.keys(CEILINGS) as (keyof Usage)[];

/** The first third of a run is for warming up, and must outlast retention and the expiry of producers. */
export const MIN_JUDGED_ROUNDS = 15;

export async function usageOf(pid: number, dataDir: string): Promise<Usage> {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const field = (name: string) => Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(status)![1]);
  const descriptors = readdirSync(`/proc/${pid}/fd`).length;
  // It fails, and still gives the total, when a file goes while it looks.
  const { stdout } = await run("du", ["-sk", dataDir], { allowFailure: true });
  return {
    residentMib: field("VmRSS") / 1024,
    privateMib: (field("RssAnon") + field("VmSwap")) / 1024,
    descriptors,
    threads: field("Threads"),
    diskMib: parseInt(stdout) / 1024,
  };
}

export function medianOf(samples: readonly Usage[]): Usage {
  const middle = (measure: keyof Usage) => samples.map((it) => it[measure]).sort((a, b) => a - b)[samples.length >> 1];
  return Object.fromEntries(MEASURES.map((measure) => [measure, middle(measure)])) as Usage;
}

/** Compares the last third of the rounds with the middle third. */
export function trendOf(rounds: readonly Usage[]) {
  const third = Math.floor(rounds.length / 3);
  const [middle, last] = [medianOf(rounds.slice(-2 * third, -third)), medianOf(rounds.slice(-third))];
  return { middle, last, grown: MEASURES.filter((measure) => !(last[measure] <= CEILINGS[measure](middle[measure]))) };
}
