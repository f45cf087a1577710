import { expect, test } from "vitest";
import { crashAtEveryStep, crashAtRandom, seeds } from "./workload/crashes.ts";
import { randomPlan } from "./workload/plan.ts";
import { Story } from "./workload/story.ts";
import { simulate } from "./world/world.ts";

test.each(seeds(3))("a power cut at any step from first start to stop breaks no promise (seed %i)", async (seed) => {
  const steps = await crashAtEveryStep(seed, (story, crashAtStep) =>
    story.shift({ crash: "power-cut", crashAtStep, stops: seed % 2 === 0 }),
  );
  expect(steps).toBeGreaterThan(20);
});

test.each(seeds(1))(
  "a kill at any step, and a power cut after the restart, break no promise (seed %i)",
  async (seed) => {
    const steps = await crashAtEveryStep(seed, async (story, crashAtStep) => {
      const taken = await story.shift({ crash: "kill", crashAtStep });
      await story.shift({ crash: "power-cut" });
      return taken;
    });
    expect(steps).toBeGreaterThan(20);
  },
);

test.each(seeds(2))("a crash at any step of recovery, or after it, breaks no promise (seed %i)", async (seed) => {
  const steps = await crashAtEveryStep(seed, async (story, crashAtStep) => {
    await story.shift({ crash: "power-cut", crashAtStep: 70 });
    const taken = await story.shift({ crash: seed % 2 === 0 ? "power-cut" : "kill", crashAtStep, skipsAudit: true });
    await story.shift({ crash: "power-cut", skipsAudit: true });
    return taken;
  });
  expect(steps).toBeGreaterThan(20);
});

test.each(seeds(60))("repeated crashes at random steps break no promise (seed %i)", (seed) => crashAtRandom(seed));

test("a seed decides every byte on the disk", async () => {
  const run = (seed: number) =>
    simulate(seed, async (world) => {
      const story = new Story(world, randomPlan(world.random, "large"));
      await story.shift({ crash: "power-cut" });
      await story.shift({ crash: "kill" });
      const { files } = story.site.machine.drive;
      return files.files().map((path) => `${path} ${files.read(path).toString("base64")}`);
    });
  const first = await run(1);
  expect(await run(2)).not.toEqual(first);
  expect(await run(1)).toEqual(first);
});
