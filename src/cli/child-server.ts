import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { realClock } from "../host/clock.ts";

const STOP_DEADLINE_MS = 60_000;

/** A server that we run. It has a process group of its own, so that a Ctrl-C reaches it only when its turn has come. */
export class ChildServer {
  readonly name: string;
  /** Resolves once it has ended and its output has been read: to nothing if that was clean, and otherwise to why. */
  readonly ended: Promise<Error | undefined>;
  hasEnded = false;
  readonly #child: ChildProcess;

  constructor(name: string, [command, ...args]: string[], env: NodeJS.ProcessEnv, onLine: (line: string) => void) {
    const child = spawn(command!, args, { env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", onLine);
    const abandon = (): void => void child.kill();
    process.once("exit", abandon);
    this.name = name;
    this.#child = child;
    this.ended = new Promise<Error | undefined>((resolve) => {
      child.once("error", resolve);
      child.once("close", (code, signal) => resolve(code === 0 ? undefined : new Error(signal ?? `exit code ${code}`)));
    }).finally(() => {
      this.hasEnded = true;
      process.off("exit", abandon);
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** SIGTERM, and SIGKILL if that takes too long. */
  stop(): Promise<Error | undefined> {
    this.#child.kill("SIGTERM");
    // It may have been paused, to try a failover.
    this.#child.kill("SIGCONT");
    const deadline = realClock.after(STOP_DEADLINE_MS, () => this.#child.kill("SIGKILL"));
    return this.ended.finally(() => deadline.cancel());
  }
}
