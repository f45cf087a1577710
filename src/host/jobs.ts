import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import type { Jobs } from "../base/jobs.ts";
import { type JobReply, type JobRequest, type Parcel, parcel, type WorkerRole } from "./job-messages.ts";

const MAX_WORKERS = 4;
/**
 * Ending a worker is what gives back its heap, and the memory that a large batch made it take. One for long jobs
 * outlasts the cleaner's backoff: compiling its code again costs as much as compacting hundreds of megabytes.
 */
const IDLE_MS = { short: 10_000, long: 60_000 };

export interface WorkerOptions {
  /** The path of a script that calls `serveJobs`. */
  readonly entry?: string;
  readonly maxWorkers?: number;
  readonly idleMs?: number;
  /** Whether a worker ends after each task. The next starts only once its memory is back. */
  readonly isSingleUse?: boolean;
}

interface Task {
  readonly request: Parcel<JobRequest>;
  resolve(output: unknown): void;
  reject(failure: unknown): void;
}

/** Runs jobs on worker threads, which start when they are first needed. */
export function workerJobs(options: WorkerOptions = {}): Jobs {
  const short = new WorkerPool(options, "short");
  const huge = new WorkerPool({ ...options, maxWorkers: 1, isSingleUse: true }, "short");
  /** Each has one worker, and is held by at most one session. */
  const long: WorkerPool[] = [];
  let closed = false;
  return {
    run: ({ name }, input, size) => (size === "huge" ? huge : short).ask({ kind: "run", name, input }),

    async begin({ name }, input) {
      if (closed) throw stopped();
      if (long.every((pool) => pool.isHeld)) long.push(new WorkerPool({ ...options, maxWorkers: 1 }, "long"));
      const pool = long.find((it) => !it.isHeld)!;
      const end = (): void => {
        pool.isHeld = false;
        // A worker that has died has nothing left to let go of.
        pool.ask({ kind: "end", name, input: undefined }).catch(() => {});
      };
      pool.isHeld = true;
      await pool.ask({ kind: "begin", name, input }).catch((error: unknown) => {
        end();
        throw error;
      });
      return { step: (step, ...inputs) => pool.ask({ kind: "step", name: step, input: inputs[0] }), end };
    },

    async close() {
      closed = true;
      await Promise.all([short, huge, ...long].map((pool) => pool.close()));
    },
  };
}

/** A worker has one task at a time, so a crash costs only that one. Each is busy, idle, or on its way out. */
class WorkerPool {
  /** While set, an idle worker has state to keep, and does not time out. */
  isHeld = false;
  readonly #options: WorkerOptions;
  readonly #role: WorkerRole;
  readonly #waiting: Task[] = [];
  readonly #workers = new Set<Worker>();
  readonly #busy = new Map<Worker, Task>();
  readonly #idle = new Map<Worker, NodeJS.Timeout>();
  #closed = false;

  constructor(options: WorkerOptions, role: WorkerRole) {
    this.#options = options;
    this.#role = role;
  }

  ask<Output>(request: JobRequest): Promise<Output> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw stopped();
      this.#waiting.push({ request: parcel(request), resolve, reject });
      this.#dispatch();
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const task of this.#waiting.splice(0)) task.reject(stopped());
    await Promise.all([...this.#workers].map((worker) => this.#retire(worker, stopped())));
  }

  #dispatch(): void {
    const { maxWorkers = Math.min(MAX_WORKERS, availableParallelism()) } = this.#options;
    const taken = this.#options.isSingleUse ? this.#workers : this.#busy;
    while (this.#waiting.length > 0 && taken.size < maxWorkers) {
      const task = this.#waiting.shift()!;
      try {
        // The one that worked last, so that the others get to time out.
        const worker = [...this.#idle.keys()].at(-1) ?? this.#start();
        worker.postMessage(task.request.message, task.request.transfer);
        this.#wake(worker);
        this.#busy.set(worker, task);
      } catch (failure) {
        task.reject(failure);
      }
    }
  }

  #start(): Worker {
    const entry = this.#options.entry ?? createRequire(import.meta.url).resolve("#worker");
    // Flags such as --input-type and --eval are about the main script, and would stop a worker from starting.
    const worker = new Worker(entry, { execArgv: [], workerData: this.#role });
    worker.on("message", (reply: JobReply) => this.#finish(worker, reply));
    worker.on("error", (failure) => void this.#retire(worker, failure));
    worker.on("exit", (code) => {
      this.#workers.delete(worker);
      void this.#retire(worker, new Error(`A worker thread ended with code ${code}.`));
    });
    this.#workers.add(worker);
    this.#rest(worker);
    return worker;
  }

  #finish(worker: Worker, reply: JobReply): void {
    const task = this.#busy.get(worker);
    if (task === undefined) return;
    this.#busy.delete(worker);
    if ("failure" in reply) task.reject(reply.failure);
    else task.resolve(reply.output);
    if (this.#options.isSingleUse) return void this.#retire(worker);
    this.#rest(worker);
    this.#dispatch();
  }

  /** An idle worker does not keep the process alive. */
  #rest(worker: Worker): void {
    const timer = setTimeout(
      () => this.isHeld || void this.#retire(worker),
      this.#options.idleMs ?? IDLE_MS[this.#role],
    );
    this.#idle.set(worker, timer.unref());
    worker.unref();
  }

  #wake(worker: Worker): void {
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
    worker.ref();
  }

  /** Ends the worker, and fails its task if it has one. It may be called more than once. */
  #retire(worker: Worker, failure?: unknown): Promise<unknown> {
    this.#wake(worker);
    this.#busy.get(worker)?.reject(failure);
    this.#busy.delete(worker);
    this.#dispatch();
    return worker.terminate();
  }
}

function stopped(): Error {
  return new Error("The worker threads were stopped.");
}
