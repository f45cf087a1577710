import { expect, test } from "vitest";
import { batchSizeOf, MAGIC_AT } from "../../src/protocol/records/batch.ts";
import { crashAtEveryStep, crashAtRandom, seeds } from "./workload/crashes.ts";
import { randomPlan } from "./workload/plan.ts";
import { DATA_DIR, Site } from "./workload/site.ts";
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

test.each(seeds(50))("repeated crashes at random steps break no promise (seed %i)", (seed) => crashAtRandom(seed));

test.each(seeds(6))("what recovery cuts stays cut, at whichever step it is killed (seed %i)", async (seed) => {
  const killRecoveryAt = (step: number) =>
    simulate(seed * 1000 + step, async (world) => {
      const site = new Site(world);
      const { machine, catalog } = site;
      await site.start();
      const topic = await catalog.create(site.client, "t", 1, {
        durability: "page-cache",
        "internal.segment.bytes": seed % 2 === 0 ? 1000 : 100_000,
      });
      await site.append(topic.partitions);
      await site.restart("stop");
      const batches = [];
      while (batches.length < 8) batches.push(...(await site.append(topic.partitions)));
      await catalog.alter(site.client, topic, { durability: "disk" });

      // The power goes when the disk has all but the second batch.
      await site.end("kill");
      const { files } = machine.drive;
      const first = `${DATA_DIR}/t-0/00000000000000000000.log`;
      for (const path of files.files(`${DATA_DIR}/t-0`)) files.put(path, files.read(path));
      const inFirstFile = batches.filter(({ bytes }) => files.read(first).includes(bytes.subarray(MAGIC_AT)));
      const secondAt = batchSizeOf(files.read(first));
      files.put(first, files.read(first).fill(0, secondAt, secondAt + batches[0].bytes.length));
      site.ended("power-cut");

      machine.crashAtStep(step, "kill");
      if (
        await site.start().then(
          () => true,
          () => false,
        )
      )
        return false;
      await site.start();
      // Sent again, they end just where a batch or a segment that was cut began.
      for (const batch of inFirstFile.slice(0, batches.length - 2)) await site.send([batch]);
      const { promisedEnd } = topic.partitions[0];
      await site.restart("power-cut");
      await site.audit();
      expect([topic.partitions[0].promisedEnd, site.logged("error")]).toEqual([promisedEnd, []]);
      return true;
    });
  let step = 1;
  while (await killRecoveryAt(step)) step++;
  expect(step).toBeGreaterThan(10);
});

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
