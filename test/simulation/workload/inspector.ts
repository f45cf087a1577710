import assert from "node:assert/strict";
import { logsPlacedIn } from "../../../src/cli/placed-logs.ts";
import { isDamage } from "../../../src/log/inspection/finding.ts";
import { repair } from "../../../src/log/inspection/repair.ts";
import { verify } from "../../../src/log/inspection/verify.ts";
import { SimulatedDisk } from "../world/disk.ts";
import { Lifetime } from "../world/lifetime.ts";
import type { Crash } from "../world/machine.ts";
import { DATA_DIR, type Site } from "./site.ts";

function targetOf(disk, path = DATA_DIR) {
  return { path, dataPath: path, placedLogs: () => logsPlacedIn(disk, path) };
}

/** `tailrace log verify`, as a second process beside the broker if that runs. */
export async function findings({ machine, world }: Pick<Site, "machine" | "world">, path?: string) {
  const disk = new SimulatedDisk(machine.drive, new Lifetime(world.scheduler), world.random.fork());
  const { steps } = machine.drive;
  const verdict = await verify(disk, targetOf(disk, path));
  assert(machine.running || machine.drive.steps === steps, "A check wrote to the disk");
  return verdict.findings;
}

export const damageFound = async (site: Site) => (await findings(site)).filter(isDamage);

/** `tailrace log verify --repair`. Returns whether it came to its end before the crash. */
export async function runRepair(site: Site, crash?: { atStep: number; how: Crash }): Promise<boolean> {
  const { machine } = site;
  const host = machine.boot();
  if (crash) machine.crashAtStep(crash.atStep, crash.how);
  const left = await Promise.race([machine.crashed, repair(host, targetOf(host.disk), { verified() {}, filled() {} })]);
  if (!left || !machine.running) return false;
  assert.deepEqual(left, []);
  assert.equal(machine.drive.openDescriptors, 0, "Files are open after a repair");
  machine.crash("kill");
  return true;
}
