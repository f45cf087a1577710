// Child processes that end with the process that started them.
import { type ChildProcessWithoutNullStreams, spawn, type SpawnOptionsWithoutStdio } from "node:child_process";
import { createRequire } from "node:module";
import { dirname } from "node:path";

/** Found through the package's own name, so that it holds in a bundle too. */
export const REPO_ROOT = dirname(createRequire(import.meta.url).resolve("tailrace/package.json"));

export interface Exit {
  code: number | null;
  signal: string | null;
}

const running = new Set<ChildProcessWithoutNullStreams>();
const killRunning = () => running.forEach((child) => child.kill("SIGKILL"));
process.once("exit", killRunning);
// This is how the test runner ends a worker, and it skips the "exit" event.
process.once("SIGTERM", () => {
  killRunning();
  process.kill(process.pid, "SIGTERM");
});

export class Child {
  readonly process: ChildProcessWithoutNullStreams;
  /** Resolves once the process has ended and its output has been read. Rejects if it could not start. */
  readonly exited: Promise<Exit>;
  stdout = "";
  stderr = "";

  constructor(command: string, args: readonly string[], options: SpawnOptionsWithoutStdio = {}) {
    const child = (this.process = spawn(command, args, options));
    running.add(child);
    child.stdout.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (this.stderr += text));
    // A child may end without reading its input; its exit code tells the rest.
    child.stdin.on("error", () => {});
    this.exited = new Promise<Exit>((resolve, reject) => {
      child.once("error", reject).once("close", (code, signal) => resolve({ code, signal }));
    }).finally(() => running.delete(child));
  }

  get output(): string {
    return this.stdout + this.stderr;
  }

  /** The first match in what it has printed or will print. Rejects if it ends first. */
  printed(pattern: RegExp): Promise<RegExpExecArray> {
    return new Promise((resolve, reject) => {
      const streams = [this.process.stdout, this.process.stderr];
      const look = () => {
        const match = pattern.exec(this.stdout) ?? pattern.exec(this.stderr);
        if (!match) return;
        for (const stream of streams) stream.off("data", look);
        resolve(match);
      };
      for (const stream of streams) stream.on("data", look);
      look();
      this.exited.then((exit) => reject(this.failure(exit, `before it printed ${pattern}`)), reject);
    });
  }

  end(signal: NodeJS.Signals): Promise<Exit> {
    this.process.kill(signal);
    return this.exited;
  }

  failure({ code, signal }: Exit, when = ""): Error {
    const command = this.process.spawnargs.join(" ").slice(0, 500);
    return new Error(`${command}\nended with ${signal ?? code} ${when}\n${this.output.slice(-8000)}`);
  }
}

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Uint8Array;
  /** It is killed after this long. Two minutes by default. */
  timeoutMs?: number;
  /** Return the exit code of a failure instead of throwing. */
  allowFailure?: boolean;
}

/** Runs a command to its end. */
export async function run(command: string, args: readonly string[], options: RunOptions = {}) {
  const { cwd, env, input, timeoutMs = 120_000, allowFailure } = options;
  const child = new Child(command, args, { cwd, env, timeout: timeoutMs, killSignal: "SIGKILL" });
  child.process.stdin.end(input);
  const exit = await child.exited;
  if (exit.code !== 0 && !allowFailure) throw child.failure(exit);
  return { code: exit.code, stdout: child.stdout, stderr: child.stderr };
}
