import { DATA_DIR } from "../workload/site.ts";
import type { Random } from "../world/random.ts";
import { DISK_FAULTS, FLOOR_BYTES } from "./faults/disks.ts";
import type { FaultName } from "./faults/faults.ts";
import type { Plan } from "./plan.ts";

/** Makes about half of the faults those of disks. With a second directory, a broker can outlive the failure of one. */
export function badDisks(plan: Plan, random: Random): Plan {
  return {
    ...plan,
    dataDirs: random.chance(0.7) ? [DATA_DIR, "/srv/more"] : plan.dataDirs,
    faults: [...plan.faults.slice(0, 3), ...(Object.keys(DISK_FAULTS) as FaultName[])],
    faultCount: plan.faultCount + 2,
    config: { ...plan.config, "log.min.free.bytes": FLOOR_BYTES },
  };
}
