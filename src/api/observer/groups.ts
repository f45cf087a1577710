// The groups that this broker coordinates, with their lag.
import { forEachPaced } from "../../base/clock.ts";
import { ClassicGroup } from "../../groups/classic/group.ts";
import type { ConsumerGroup } from "../../groups/consumer/group.ts";
import type { GroupMachine } from "../../groups/machine.ts";
import type { OffsetTable } from "../../groups/offsets/store.ts";
import type { Services } from "../services.ts";
import type { PartitionLag } from "./lag-meter.ts";

export interface Coordinated {
  readonly name: string;
  readonly group: Omit<ClassicGroup, "id"> | Omit<ConsumerGroup, "id">;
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
  isWanted: (coordinated: Coordinated) => boolean,
  waitMs: number,
): Promise<Coordinated[]> {
  const found: Coordinated[] = [];
  const tables: OffsetTable[] = [];
  await forEachPaced(host.clock, groupsIn(groups.machines(name), name), (it) => {
    if (!isWanted(it)) return;
    found.push(it);
    if (it.offsets !== undefined) tables.push(it.offsets);
  });
  await observer.lags.refresh(tables, waitMs);
  return found;
}

function* groupsIn(machines: readonly GroupMachine[], name: string | null): Generator<Coordinated> {
  // One stands for all that are nothing but offsets, since they may be many.
  const neverJoined = new ClassicGroup("");
  for (const machine of machines) {
    for (const groupId of name === null ? machine.groupIds() : [name]) {
      const group = machine.joinedGroup(groupId) ?? (machine.offsets.has(groupId) ? neverJoined : undefined);
      if (group !== undefined) yield { name: groupId, group, offsets: machine.offsets.committed(groupId) };
    }
  }
}

export function memberCountOf(group: Coordinated["group"]): number {
  return group.type === "classic" ? group.members.size : group.profiles.size;
}

export function totalOf(partitions: readonly PartitionLag[]): LagTotal {
  const total = { lag: -1, lagMs: -1, unmeasured: 0 };
  for (const { lag, lagMs } of partitions) {
    if (lag < 0) total.unmeasured++;
    else total.lag = Math.max(0, total.lag) + lag;
    total.lagMs = Math.max(total.lagMs, lagMs);
  }
  // Partitions that are read to their ends must not speak for one whose age is unknown.
  if (total.lagMs === 0 && partitions.some(({ lag, lagMs }) => lag > 0 && lagMs < 0)) total.lagMs = -1;
  return total;
}
