import { constants, getPriority, setPriority } from "node:os";
import { parentPort, workerData } from "node:worker_threads";
import type { Disk } from "../base/disk.ts";
import { assert } from "../base/errors.ts";
import type { Job, LongJob } from "../base/jobs.ts";
import { type JobReply, type JobRequest, parcel, type WorkerRole } from "./job-messages.ts";

/** A thread this much nicer gets about a tenth of a core that it shares with the event loop. */
const NICER_BY = 10;

type Steps = Record<string, (input: unknown) => unknown>;

/** Makes this worker thread answer requests for these jobs, one at a time. */
export function serveJobs(
  jobs: readonly Job<unknown, unknown>[],
  longJobs: readonly LongJob<unknown, unknown>[],
  disk: Disk,
): void {
  const port = parentPort;
  assert(port !== null, "jobs are served by a worker thread");
  if ((workerData as WorkerRole) === "long") giveWay();
  let steps: Steps | undefined;

  const answer = ({ kind, name, input }: JobRequest): unknown => {
    if (kind === "run") return named(jobs, name).run(input);
    if (kind === "step") {
      assert(steps !== undefined, "a step is taken on the thread where its job began");
      return steps[name]!(input);
    }
    steps = kind === "begin" ? (named(longJobs, name).start(input, disk) as Steps) : undefined;
    return undefined;
  };

  port.on("message", (request: JobRequest) => {
    try {
      const { message, transfer } = parcel<JobReply>({ output: answer(request) });
      port.postMessage(message, transfer);
    } catch (failure) {
      port.postMessage({ failure } satisfies JobReply);
    }
  });
}

function named<T extends { readonly name: string }>(jobs: readonly T[], name: string): T {
  const job = jobs.find((candidate) => candidate.name === name);
  assert(job !== undefined, `the worker knows the job ${name}`);
  return job;
}

/** Only on Linux does each thread have a priority of its own. */
function giveWay(): void {
  if (process.platform !== "linux") return;
  try {
    setPriority(Math.min(getPriority() + NICER_BY, constants.priority.PRIORITY_LOW));
  } catch {
    // A sandbox may forbid it, and the work is the same without.
  }
}
