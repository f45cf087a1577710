// Runs rounds in a process of their own, and watches it from outside: a hang or a crash leaves no word of itself.
import { fork } from "node:child_process";
import { once } from "node:events";
import { MIB } from "../../src/base/bytes.ts";

export interface Plan {
  readonly targets: readonly string[];
  readonly firstSeed: number;
  /** It ends at whichever of these comes first. */
  readonly lastSeed: number;
  readonly untilMs: number;
  readonly memoryBytes: number;
  readonly hangMs: number;
}

export type Report =
  | { kind: "begun"; target: string; seed: number }
  | { kind: "ended"; inputs: number; heldBytes: number; peakBytes: number; failure?: string };

export interface Summary {
  failures: number;
  peakBytes: number;
  readonly inputs: Record<string, number>;
}

/** The first rounds load libraries and compile code. */
const WARM_UP_ROUNDS = 30;
const LEAK_BYTES = 64 * MIB;
/** A leak stays. What one round made can outlive a collection or two, and may be a frame of any declared size. */
const LEAK_ROUNDS = 10;

export async function supervise(script: string, plan: Plan, print: (line: string) => void): Promise<Summary> {
  const summary: Summary = { failures: 0, peakBytes: 0, inputs: {} };
  let round = { target: "", seed: plan.firstSeed - 1 };
  const fail = (why: string) => {
    summary.failures++;
    print(`FAILED: npm run fuzz -- --target ${round.target} --seed ${round.seed} --rounds 1\n${why}\n`);
  };
  while (round.seed < plan.lastSeed && Date.now() < plan.untilMs) {
    const execArgv = [
      "--expose-gc",
      "--enable-source-maps",
      `--max-old-space-size=${Math.floor(plan.memoryBytes / MIB / 2)}`,
    ];
    const child = fork(script, ["--child", JSON.stringify({ ...plan, firstSeed: round.seed + 1 })], { execArgv });
    let verdict: string | undefined;
    const end = (why: string) => {
      verdict ??= why;
      child.kill("SIGKILL");
    };
    const watchdog = setTimeout(() => end(`It hung for ${plan.hangMs} ms.`), plan.hangMs);
    let rounds = 0;
    let warmBytes = 0;
    const lastHeldBytes: number[] = [];
    child.on("message", (report: Report) => {
      if (verdict !== undefined) return;
      watchdog.refresh();
      if (report.kind === "begun") return void (round = report);
      summary.inputs[round.target] = (summary.inputs[round.target] ?? 0) + report.inputs;
      summary.peakBytes = Math.max(summary.peakBytes, report.peakBytes);
      if (report.failure !== undefined) fail(report.failure);
      lastHeldBytes[rounds % LEAK_ROUNDS] = report.heldBytes;
      const keptBytes = Math.min(...lastHeldBytes);
      if (++rounds <= WARM_UP_ROUNDS) warmBytes = keptBytes;
      const leakedBytes = keptBytes - warmBytes;
      if (report.peakBytes > plan.memoryBytes) end(`It took ${Math.round(report.peakBytes / MIB)} MiB of memory.`);
      else if (leakedBytes > LEAK_BYTES) end(`The rounds up to this one leaked ${Math.round(leakedBytes / MIB)} MiB.`);
    });
    const [code, signal] = await once(child, "close");
    clearTimeout(watchdog);
    if (code === 0 && verdict === undefined) break;
    fail(verdict ?? `It crashed with ${signal ?? `status ${code}`}.`);
    if (rounds === 0 && round.target === "") break;
  }
  return summary;
}
