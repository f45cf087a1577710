import { expect, test } from "vitest";
import { Follower } from "./replica/follower.ts";
import { seeds } from "./workload/crashes.ts";
import { simulate } from "./world/world.ts";

test.for(seeds(60))("a log that is copied, cut and compacted matches its model through crashes (seed %i)", (seed) =>
  simulate(seed, async (world) => {
    const { random } = world;
    const follower = new Follower(world);
    for (let shift = 0; shift < 12; shift++) {
      const crashAtStep = random.chance(0.8) ? Math.round(random.magnitude(2, 400)) : undefined;
      await follower.shift(20, random.chance(0.6) ? "power-cut" : "kill", crashAtStep);
    }
  }),
);

test.for(seeds(2).flatMap((seed) => [[seed, "power-cut"] as const, [seed, "kill"] as const]))(
  "and through one at any step (seed %i, %s)",
  async ([seed, how]) => {
    const run = (step?: number) =>
      simulate(seed, async (world) => {
        const follower = new Follower(world);
        await follower.shift(14, how, step);
        const { steps } = follower.shelf.machine.drive;
        await follower.shift(2, "power-cut");
        await follower.shift(0, "power-cut");
        return steps;
      });
    const steps = await run();
    expect(steps).toBeGreaterThan(30);
    for (let step = 1; step <= steps; step++) await run(step);
  },
);
