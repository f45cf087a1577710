// One run of a command: its client, its output, and how it ends.
import { constants } from "node:os";
import { INT32_MAX } from "../../base/bytes.ts";
import { systemCode } from "../../base/errors.ts";
import { type Admin, Client, readClientProperties } from "../../client.ts";
import { hasCode, isRetriable } from "../../client/errors.ts";
import { abortable } from "../../client/waiting.ts";
import { printable } from "../text.ts";
import { explain } from "./explain.ts";
import { watchReach } from "./reach.ts";
import { CommandError, Status } from "./status.ts";

export interface CommonFlags {
  readonly bootstrapServer?: string;
  readonly commandConfig?: string;
  readonly timeout?: number;
  readonly json?: boolean;
}

const DEFAULT_TIMEOUT_MS = 15_000;
/** Under `npx`, one Ctrl-C arrives twice. A later one means "now". */
const ECHO_MS = 500;

/** Nobody reads the output any more. */
class OutputClosed extends Error {}

export class Session {
  readonly client: Client;
  readonly admin: Admin;
  readonly bootstrap: string;
  readonly isJson: boolean;
  readonly timeoutMs: number;
  readonly #stop = new AbortController();
  /** Aborts at Ctrl-C or SIGTERM, and with an error as its reason when no broker can be reached. */
  readonly signal: AbortSignal = this.#stop.signal;
  /** The exit status that a signal asks for, once there has been one. */
  signalled: number | undefined;

  constructor({ bootstrapServer, commandConfig, timeout, json = false }: CommonFlags) {
    const timeoutMs = (this.timeoutMs = Math.min(timeout ?? DEFAULT_TIMEOUT_MS, INT32_MAX));
    this.isJson = json;
    const file = commandConfig === undefined ? undefined : readClientProperties(commandConfig);
    if (file?.ignored.length) this.note(`These lines of ${commandConfig} have no effect: ${file.ignored.join(", ")}.`);
    this.bootstrap = bootstrapServer ?? String(file?.options.bootstrap ?? "localhost:9092");
    this.client = new Client({
      clientId: "tailrace-cli",
      ...file?.options,
      bootstrap: this.bootstrap,
      retryTimeoutMs: timeoutMs,
      connectTimeoutMs: Math.max(1000, Math.min(timeoutMs, 5000)),
      requestTimeoutMs: Math.max(timeoutMs, DEFAULT_TIMEOUT_MS),
    });
    this.admin = this.client.admin;
    let hasSaid = !process.stderr.isTTY;
    watchReach({
      timeoutMs,
      isChosen: timeout !== undefined,
      giveUp: (error) => this.#stop.abort(error),
      delayed({ message }) {
        if (!hasSaid) note(`Still trying. ${message}`);
        hasSaid = true;
      },
    });
    let firstAtMs = Infinity;
    for (const name of ["SIGINT", "SIGTERM"] as const) {
      process.on(name, () => {
        this.signalled = Status.SIGNALLED + constants.signals[name];
        if (performance.now() - firstAtMs > ECHO_MS) process.exit(this.signalled);
        firstAtMs = Math.min(firstAtMs, performance.now());
        this.#stop.abort();
      });
    }
  }

  /** Resolves once the system has the bytes. */
  write(output: string | Uint8Array): Promise<void> {
    return new Promise((resolve, reject) => {
      process.stdout.write(output, (error) => {
        if (!error) resolve();
        else if (["EPIPE", "ECONNRESET", "ERR_STREAM_DESTROYED"].includes(systemCode(error)!))
          reject(new OutputClosed());
        else reject(new CommandError(`The output cannot be written: ${error.message}.`));
      });
    });
  }

  /** Prints `data` for a script, unless it is undefined, or else the lines. A closed pipe stops no change half way. */
  async print(data: unknown, lines: () => readonly string[]): Promise<void> {
    const shown = !this.isJson ? lines() : data === undefined ? [] : [JSON.stringify(data)];
    if (shown.length === 0) return;
    // What a command prints after Ctrl-C is its last word, and is waited for.
    const signal = this.signal.aborted ? undefined : this.signal;
    await abortable(this.write(`${shown.map(printable).join("\n")}\n`), signal).catch((error) => {
      if (!(error instanceof OutputClosed)) throw error;
    });
  }

  /** A remark for people, on standard error. */
  note(line: string): void {
    if (!this.isJson) note(line);
  }

  /** Acts on every name, whatever becomes of the others. Returns the exit status. */
  async each(names: readonly string[], act: (name: string) => Promise<[data: object, line: string]>): Promise<number> {
    const results: object[] = [];
    let status: number = Status.OK;
    for (const name of names) {
      try {
        const [data, line] = await act(name);
        results.push(data);
        await this.print(undefined, () => [line]);
      } catch (error) {
        if (this.signal.aborted || isRetriable(error)) throw error;
        note(explain(error));
        results.push({ name, error: explain(error) });
        status = Status.FAILED;
      }
    }
    await this.print(results, () => []);
    return status;
  }

  /** Says what went wrong, and returns the exit status. */
  report(thrown: unknown): number {
    const isAbort = this.signal.aborted && (thrown === this.signal.reason || isAbortError(thrown));
    if (isAbort && this.signalled !== undefined) return this.signalled;
    return report(isAbort ? this.signal.reason : thrown);
  }
}

function isAbortError(error: unknown): boolean {
  return hasCode(error, "ABORTED") || systemCode(error) === "ABORT_ERR";
}

function note(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

function report(error: unknown): number {
  if (error instanceof OutputClosed) return Status.OK;
  note(explain(error));
  if (error instanceof CommandError) return error.status;
  return hasCode(error, "INVALID_ARGUMENT") ? Status.MISUSED : Status.FAILED;
}

/** Ends the process, since a stalled pipe or an open terminal would keep it. */
export async function runSession(flags: CommonFlags, run: (session: Session) => Promise<number | void>): Promise<void> {
  // A failed write is reported to its own callback.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  let session: Session;
  try {
    session = new Session(flags);
  } catch (error) {
    process.exit(report(error));
  }
  const status = (await run(session).catch((error) => session.report(error))) ?? Status.OK;
  // Closing commits, so its failure counts, unless there has been one already.
  const failure = await session.client.close().catch((error) => (status === Status.OK ? report(error) : status));
  process.exit(failure ?? status);
}
