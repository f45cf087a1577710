import type { Jobs } from "../../../src/base/jobs.ts";
import type { Lifetime } from "./lifetime.ts";
import type { Random } from "./random.ts";

/** Runs each job on this thread, later, and on copies, as a worker would. */
export function simulatedJobs(lifetime: Lifetime, random: Random): Jobs {
  return {
    run(job, input) {
      const copy = structuredClone(input);
      return lifetime.later(random.magnitude(0.05, 20), () => structuredClone(job.run(copy)));
    },
    close: async () => {},
  };
}
