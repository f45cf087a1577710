// Blocks that are set aside ahead of writes must not use up the room that the floor keeps.
import { expect, onTestFinished, test, vi } from "vitest";
import { GIB, KIB, MIB } from "../../src/base/bytes.ts";
import type { Disk } from "../../src/base/disk.ts";
import { TUNING } from "../../src/log/tuning.ts";
import { Site } from "./workload/site.ts";
import { SimulatedDisk } from "./world/disk.ts";
import { simulate } from "./world/world.ts";

const AHEAD_BYTES = 100 * MIB;
const EAGER = { ...TUNING, aheadBytes: { least: 1, share: GIB, most: AHEAD_BYTES } };

test.each([
  ["a checkpoint of many logs", "stop", 2],
  ["a recovery, before the disk has been looked at", "kill", 0],
] as const)("%s allocates only what leaves ample room", (_, how, count) =>
  simulate(1, async (world) => {
    const allocate = vi.spyOn(SimulatedDisk.prototype as Disk, "allocate");
    onTestFinished(() => allocate.mockRestore());
    const site = new Site(world, { "log.min.free.bytes": 0 }, EAGER);
    site.machine.drive.capacityBytes = GIB + 2.5 * AHEAD_BYTES;
    await site.start();
    const { partitions } = await site.catalog.create(site.client, "t", 20);
    await site.append(partitions, KIB);
    await site.restart(how);
    expect(allocate).toHaveBeenCalledTimes(count);
  }),
);
