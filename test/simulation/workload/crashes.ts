import { simulate, type World } from "../world/world.ts";
import type { DiskCall } from "../world/drive.ts";
import type { Crash } from "../world/machine.ts";
import { randomPlan } from "./plan.ts";
import { Story } from "./story.ts";

const SHIFTS = 7;

/**
 * The seeds for a test that runs `count` by default. `SIMULATION_SCALE=50` runs fifty times as many, and
 * `SIMULATION_SEED=123` starts from that one.
 */
export function seeds(count: number): number[] {
  const first = Number(process.env.SIMULATION_SEED ?? 1);
  const length = Math.ceil(count * Number(process.env.SIMULATION_SCALE ?? 1));
  return Array.from({ length }, (_, index) => first + index);
}

/** Crashes come at random steps. They come in runs, so that many fall in the recovery from the one before. */
export function crashAtRandom(
  seed: number,
  skipsSync: (call: DiskCall) => boolean = () => false,
  planOf = randomPlan,
): Promise<void> {
  return simulate(seed, async (world) => {
    const { random } = world;
    const story = new Story(world, planOf(random, "large"));
    story.site.machine.drive.skipsSync = skipsSync;
    for (let shift = 0; shift < SHIFTS; shift++) {
      const crash = (): Crash => (random.chance(0.65) ? "power-cut" : "kill");
      await story.shift({
        crash: crash(),
        crashAtStep: random.chance(0.7) ? Math.round(random.magnitude(20, 1000)) : undefined,
        stops: random.chance(0.2),
        skipsAudit: random.chance(0.5),
      });
      while (random.chance(0.35))
        await story.shift({ crash: crash(), crashAtStep: Math.round(random.magnitude(1, 60)) });
    }
    await story.finish();
  });
}

/** Tells the same story once for each disk step that `tell` reports for its undisturbed run. Returns their number. */
export async function crashAtEveryStep(
  seed: number,
  tell: (story: Story, crashAtStep: number | undefined) => Promise<number>,
): Promise<number> {
  const run = (step?: number) =>
    simulate(seed, async (world: World) => {
      const story = new Story(world, randomPlan(world.random, "small"));
      const steps = await tell(story, step);
      await story.finish();
      return steps;
    }).catch((error: Error) => {
      error.message = `With a crash at step ${step}: ${error.message}`;
      throw error;
    });
  const steps = await run();
  for (let step = 1; step <= steps; step++) await run(step);
  return steps;
}
