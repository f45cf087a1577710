import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import type { Job, Jobs } from "../base/jobs.ts";
import { type JobReply, type JobRequest, type Parcel, parcel } from "./job-messages.ts";

const MAX_WORKERS = 4;
/** Ending a worker is what gives back its heap, and the memory that a large batch made it take. */
const IDLE_MS = 10_000;

export interface WorkerOptions {
  /** The path of a script that calls `serveJobs`. */
  readonly entry?: string;
  readonly maxWorkers?: number;
  readonly idleMs?: number;
}

interface Task {
  readonly request: Parcel<JobRequest>;
  resolve(output: unknown): void;
  reject(failure: unknown): void;
}

/** Runs jobs on worker threads, which start when they are first needed. */
export function workerJobs(options: WorkerOptions = {}): Jobs {
  return new WorkerPool(options);
}

/** A worker has one task at a time, so a crash costs only that one. Each is busy, idle, or on its way out. */
class WorkerPool implements Jobs {
  readonly #options: WorkerOptions;
  readonly #waiting: Task[] = [];
  readonly #workers = new Set<Worker>();
  readonly #busy = new Map<Worker, Task>();
  readonly #idle = new Map<Worker, NodeJS.Timeout>();
  #closed = false;

  constructor(options: WorkerOptions) {
    this.#options = options;
  }

  run<Input, Output>(job: Job<Input, Output>, input: Input): Promise<Output> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw stopped();
      this.#waiting.push({ request: parcel({ name: job.name, input }), resolve, reject });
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
    while (this.#waiting.length > 0 && this.#busy.size < maxWorkers) {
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
    const worker = new Worker(entry, { execArgv: [] });
    worker.on("message", (reply: JobReply) => this.#finish(worker, reply));
    worker.on("error", (failure) => void this.#retire(worker, failure));
    worker.on("exit", (code) => {
      void this.#retire(worker, new Error(`A worker thread ended with code ${code}.`));
      this.#workers.delete(worker);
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
    this.#rest(worker);
    this.#dispatch();
  }

  /** An idle worker does not keep the process alive. */
  #rest(worker: Worker): void {
    const timer = setTimeout(() => void this.#retire(worker), this.#options.idleMs ?? IDLE_MS);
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
