// The groups that this broker coordinates, with their lag.
import { pacer } from "../../base/clock.ts";
import type { Group } from "../../groups/machine.ts";
import type { OffsetTable } from "../../groups/offsets/store.ts";
import type { Services } from "../services.ts";
import type { PartitionLag } from "./lag-meter.ts";

export interface Coordinated {
  readonly group: Group;
  readonly offsets: OffsetTable | undefined;
}

export interface LagTotal {
  /** Summed over the partitions that were measured. */
  readonly lag: number;
  /** The greatest. Both are -1 if there is no such partition. */
  readonly lagMs: number;
  /** How many partitions that leaves out. */
  readonly unmeasured: number;
}

/** All that are wanted, or the one of that name. Their lag is then to be had from `observer.lags`. */
export async function measuredGroups(
  { groups, host, observer }: Services,
  name: string | null,
  isWanted: (groupId: string, offsets: OffsetTable | undefined) => boolean,
  waitMs: number,
): Promise<Coordinated[]> {
  const pace = pacer(host.clock);
  const found: Coordinated[] = [];
  for (const machine of groups.machines(name)) {
    for (const groupId of name === null ? machine.groupIds() : [name]) {
      const [group, offsets] = [machine.group(groupId), machine.offsets.committed(groupId)];
      if (group !== undefined && isWanted(groupId, offsets)) found.push({ group, offsets });
    }
    await pace();
  }
  await observer.lags.refresh(
    found.flatMap(({ offsets }) => offsets ?? []),
    waitMs,
  );
  return found;
}

export function memberCountOf(group: Group): number {
  return group.type === "classic" ? group.members.size : group.profiles.size;
}

export function totalOf(partitions: readonly PartitionLag[]): LagTotal {
  const total = { lag: -1, lagMs: -1, unmeasured: 0 };
  for (const { lag, lagMs } of partitions) {
    if (lag < 0) total.unmeasured++;
    else total.lag = Math.max(0, total.lag) + lag;
    total.lagMs = Math.max(total.lagMs, lagMs);
  }
  return total;
}
