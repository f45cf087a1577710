import { parentPort } from "node:worker_threads";
import { assert } from "../base/errors.ts";
import type { Job } from "../base/jobs.ts";
import { type JobReply, type JobRequest, parcel } from "./job-messages.ts";

/** Makes this worker thread answer requests for these jobs, one at a time. */
export function serveJobs(jobs: readonly Job<unknown, unknown>[]): void {
  const port = parentPort;
  assert(port !== null, "jobs are served by a worker thread");
  port.on("message", ({ name, input }: JobRequest) => {
    try {
      const job = jobs.find((candidate) => candidate.name === name);
      assert(job !== undefined, `the worker knows the job ${name}`);
      const { message, transfer } = parcel<JobReply>({ output: job.run(input) });
      port.postMessage(message, transfer);
    } catch (failure) {
      port.postMessage({ failure } satisfies JobReply);
    }
  });
}
