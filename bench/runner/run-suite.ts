import { sharedCluster } from "./clusters.ts";
import type { Options } from "./options.ts";
import { describeFigures } from "./report.ts";
import type { Servers } from "./servers.ts";
import type { Setup } from "./setups.ts";
import type { Figures, Load, Suite } from "./suite.ts";
import { Trial } from "./trial.ts";

/** Parts of `--warmup`. V8 reaches its speed in seconds, and a JVM that is warm has only a suite's new paths to learn. */
const WARMUP_SHARE = {
  kafka: { first: 1, later: 1 / 3 },
  tailrace: { first: 1 / 6, later: 1 / 6 },
};

export interface Run {
  readonly suite: string;
  readonly load: string;
  readonly setup: string;
  readonly figures: Figures;
}

const warmed = new WeakSet<object>();

export async function runSuite(suite: Suite, servers: Servers, options: Options): Promise<Run[]> {
  if (!suite.cold) await warmUp(suite, servers, options.warmup);
  const runs: Run[] = [];
  for (const load of suite.loads) {
    for (let round = 1; round <= options.runs; round++) {
      // Every other round goes backwards, so that no set-up always follows the same one.
      for (const setup of round % 2 === 1 ? load.setups : load.setups.toReversed()) {
        const figures = await load.run(new Trial(servers, setup, options.seconds, false));
        runs.push({ suite: suite.name, load: load.name, setup: setup.name, figures });
        progress(`${suite.name}/${load.name} ${round}, ${setup.name}: ${describeFigures(suite, figures)}`);
      }
    }
  }
  return runs;
}

/** Gives each process all the loads that it is about to be measured on. Only time under load counts. */
async function warmUp(suite: Suite, servers: Servers, warmupSeconds: number): Promise<void> {
  const work = new Map<object, { load: Load; setup: Setup }[]>();
  for (const load of suite.loads) {
    for (const setup of load.setups) {
      const server = await (setup.isCluster ? sharedCluster(servers, setup) : servers.shared(setup));
      work.set(server, [...(work.get(server) ?? []), { load, setup }]);
    }
  }
  if (warmupSeconds === 0) return;
  for (const [server, turns] of work) {
    const { broker, isCluster } = turns[0]!.setup;
    const share = WARMUP_SHARE[broker][warmed.has(server) ? "later" : "first"];
    // Three brokers share the cores that one had.
    const dueSeconds = warmupSeconds * share * (isCluster ? 2 : 1);
    progress(`${suite.name}: warming up ${broker} with ${dueSeconds.toFixed(1)} s of load`);
    // A load that is over in a moment spends most of its time in setting up, which warms the broker too.
    const deadlineMs = performance.now() + 3000 * dueSeconds;
    const isDue = (loadedSeconds: number): boolean => loadedSeconds < dueSeconds && performance.now() < deadlineMs;
    for (let turn = 0, loadedSeconds = 0; turn < turns.length || isDue(loadedSeconds); turn++) {
      const { load, setup } = turns[turn % turns.length]!;
      const trial = new Trial(servers, setup, dueSeconds / turns.length, true);
      await load.run(trial);
      loadedSeconds += trial.loadedSeconds;
    }
    warmed.add(server);
  }
}

function progress(line: string): void {
  console.error(`[${process.uptime().toFixed(0).padStart(3)} s] ${line}`);
}
