import { simulate } from "../world/world.ts";
import { randomPlan } from "./plan.ts";
import { Story } from "./story.ts";

const SHIFTS = 4;

/** Under load, either the disk is full now and then, or one sync fails. */
export function failAtRandom(seed: number, planOf = randomPlan): Promise<void> {
  return simulate(seed, async (world) => {
    const { random } = world;
    const story = new Story(world, planOf(random, "large"));
    const { drive } = story.site.machine;
    const runOutOfSpace = () => {
      let isFull = false;
      drive.fault = ({ kind }) => {
        if (!["write", "create", "makeDirectory"].includes(kind)) return undefined;
        if (random.chance(isFull ? 0.4 : 0.05)) isFull = !isFull;
        return isFull ? "ENOSPC" : undefined;
      };
    };
    const failOnce = () => {
      let syncsLeft = Math.round(random.magnitude(1, 40));
      drive.fault = ({ kind }) => (kind.startsWith("sync") && --syncsLeft === 0 ? "EIO" : undefined);
    };
    for (let shift = 0; shift < SHIFTS; shift++) {
      const sabotage = random.pick([runOutOfSpace, failOnce]);
      await story.shift({ crash: random.pick(["kill", "power-cut"]), sabotage, skipsAudit: random.chance(0.5) });
      drive.fault = () => undefined;
      // A failed sync can take what was only written, as a power cut does.
      if (sabotage === failOnce) story.site.ended("power-cut");
      if (random.chance(0.5)) await story.shift({ crash: "power-cut" });
    }
    await story.finish();
  });
}
