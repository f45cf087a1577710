import type { Disk } from "../../../src/base/disk.ts";
import type { Jobs } from "../../../src/base/jobs.ts";
import type { Lifetime } from "./lifetime.ts";
import type { Random } from "./random.ts";

/** Runs each job on this thread, later, and on copies, as a worker would. */
export function simulatedJobs(lifetime: Lifetime, random: Random, disk: Disk): Jobs {
  const later = (work, input, slowestMs: number) => {
    const copy = structuredClone(input);
    return lifetime.later(random.magnitude(0.05, slowestMs), () => structuredClone(work(copy)));
  };
  return {
    run: (job, input) => later((copy) => job.run(copy), input, 20),
    async begin(job, input) {
      let steps;
      await later((copy) => void (steps = job.start(copy, disk)), input, 20);
      return { step: (name, ...inputs) => later((copy) => steps[name](copy), inputs[0], 2), end: () => {} };
    },
    close: async () => {},
  };
}
