import { entryOf } from "../base/maps.ts";
import type { Machine, MachineContext, RecordSource } from "../coordination/machine.ts";
import { Errors } from "../protocol/errors.ts";
import type { Marker } from "../protocol/records/marker.ts";
import { ClassicGroup } from "./classic/group.ts";
import { adopt, disband, resume as resumeClassic } from "./classic/rebalance.ts";
import { ConsumerGroup } from "./consumer/group.ts";
import { resume as resumeConsumer } from "./consumer/membership.ts";
import { OffsetStore } from "./offsets/store.ts";
import type { ClassicSnapshot, ConsumerRecord, GroupRecord } from "./records.ts";
import { keepExpiring, sweepDeletedTopics } from "./removal.ts";
import { type GroupWorld, logRebalance, type Surroundings } from "./world.ts";

export type Group = ClassicGroup | ConsumerGroup;

/** The groups and offsets of one partition of __consumer_offsets. The operations on them are in the files around. */
export class GroupMachine implements Machine<GroupRecord> {
  readonly world: GroupWorld;
  readonly offsets = new OffsetStore();
  readonly classicGroups = new Map<string, ClassicGroup>();
  readonly #consumerGroups = new Map<string, ConsumerGroup>();
  /** While it loads: the classic groups whose last record asks for a rebalance. */
  readonly #unsettled = new Set<string>();
  #isLive = false;

  constructor(surroundings: Surroundings, context: MachineContext<GroupRecord>) {
    this.world = { ...surroundings, context, consumerGroups: this.#consumerGroups };
  }

  /** Offsets that were committed by no member count as an empty classic group. */
  group(groupId: string): Group | undefined {
    return this.joinedGroup(groupId) ?? (this.offsets.has(groupId) ? new ClassicGroup(groupId) : undefined);
  }

  /** Leaves out a group that is nothing but offsets. */
  joinedGroup(groupId: string): Group | undefined {
    return this.#consumerGroups.get(groupId) ?? this.classicGroups.get(groupId);
  }

  groupIds(): string[] {
    return [...new Set([...this.#consumerGroups.keys(), ...this.classicGroups.keys(), ...this.offsets.groupIds()])];
  }

  apply(record: GroupRecord, source: RecordSource): void {
    if (record.type === "offset") this.offsets.apply(record, source);
    else if (record.type === "classic") this.#applyClassic(record.groupId, record.value);
    else this.#applyConsumer(record);
  }

  applyMarker(marker: Marker): void {
    this.offsets.applyMarker(marker);
  }

  loaded(): void {
    this.#isLive = true;
    for (const group of this.classicGroups.values()) resumeClassic(this.world, group, this.#unsettled.has(group.id));
    for (const group of this.#consumerGroups.values()) resumeConsumer(this.world, group);
    this.#unsettled.clear();
    sweepDeletedTopics(this);
    keepExpiring(this);
  }

  unload(): void {
    for (const group of this.classicGroups.values()) disband(this.world, group, Errors.NOT_COORDINATOR);
  }

  #applyClassic(groupId: string, snapshot: ClassicSnapshot | null): void {
    const live = this.#isLive ? this.classicGroups.get(groupId) : undefined;
    if (snapshot === null) {
      // Members that still wait are being moved to a consumer group, where they must join again.
      if (live !== undefined) disband(this.world, live, Errors.REBALANCE_IN_PROGRESS);
      this.classicGroups.delete(groupId);
    } else if (live !== undefined) adopt(this.world, live, snapshot);
    else {
      const group = new ClassicGroup(groupId, snapshot);
      this.classicGroups.set(groupId, group);
      if (this.#isLive) resumeClassic(this.world, group, snapshot.mustRebalance);
      else if (snapshot.mustRebalance) this.#unsettled.add(groupId);
      else this.#unsettled.delete(groupId);
    }
  }

  #applyConsumer(record: ConsumerRecord): void {
    const { groupId } = record;
    if (record.value !== null) entryOf(this.#consumerGroups, groupId, () => new ConsumerGroup(groupId)).apply(record);
    else if (record.type === "epoch") this.#consumerGroups.delete(groupId);
    else this.#consumerGroups.get(groupId)?.apply(record);
    if (this.#isLive && record.type === "epoch" && record.value?.rebalanceReason) {
      this.#consumerGroups.get(groupId)!.rebalances.note(record.value);
      logRebalance(this.world, groupId, record.value.rebalanceReason);
    }
  }
}
