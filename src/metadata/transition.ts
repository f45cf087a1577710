// How one partition's state follows from the one before. Every change of leader, ISR, ELR or replicas is made here.
import type { TopicSettings } from "../config/topic-settings.ts";
import { minInSync } from "./min-in-sync.ts";
import { NO_LEADER, NO_NODES, type PartitionImage } from "./records.ts";
import { isSameState } from "./runs.ts";

export type Assignment = Pick<PartitionImage, "replicas" | "adding" | "removing">;

/** All that a transition depends on besides the state. */
export interface Circumstances {
  readonly settings: Pick<TopicSettings, "min.insync.replicas" | "durability">;
  readonly allowsUnclean: boolean;
  /** The brokers whose replica is in a directory that is missing or has failed. */
  readonly offline: readonly number[];
  /** The brokers whose replica is in a directory that refuses records. */
  readonly full: readonly number[];
  /** The brokers that serve, but for those whose replica is offline. */
  readonly electable: ReadonlySet<number>;
  /** Likewise, the brokers that are stopping. */
  readonly stopping: ReadonlySet<number>;
}

/** What is asked for. With nothing, a transition only takes account of the circumstances. */
export interface Wish {
  /** The leader's proposal. It raises the partition epoch even if nothing else changes. */
  readonly isr?: readonly number[];
  readonly assignment?: Assignment;
  /** Granted if it is in the ISR, and has room. */
  readonly leader?: number;
  /** If nobody eligible can lead, take any replica. */
  readonly unclean?: boolean;
  /** A replica that may have lost the end of its log. It is no longer eligible, but stays the last leader (KIP-966). */
  readonly doubted?: number;
  /** A replica that has lost its log. The new leader epoch fences its fetches that are still under way. */
  readonly lost?: number;
}

/** The states that may come next, which differ only in who was elected. There are none if nothing changes. */
export function transitions(before: PartitionImage, circumstances: Circumstances, wish: Wish): PartitionImage[] {
  const { settings, electable, stopping } = circumstances;
  const wanted = wish.assignment ?? before;
  const isWhole = (id: number): boolean => id !== wish.doubted && id !== wish.lost && wanted.replicas.includes(id);
  const hasRoom = (id: number): boolean => !circumstances.full.includes(id);
  const inSync = (wish.isr ?? before.isr).filter(isWhole);
  const eligible = [...before.elr, ...before.isr].filter(isWhole);
  const last = before.leader === NO_LEADER ? before.lastLeader : before.leader;
  const lastLeader = last !== wish.lost && wanted.replicas.includes(last) ? last : NO_LEADER;

  const stateWith = (assignment: Assignment, isr: readonly number[], leader: number): PartitionImage => {
    const { replicas, adding, removing } = assignment;
    const isUnclean = leader !== NO_LEADER && !inSync.includes(leader) && !eligible.includes(leader);
    const needsElr = !isUnclean && isr.length < minInSync(settings, assignment);
    const elr = needsElr ? eligible.filter((id) => !isr.includes(id) && replicas.includes(id)) : NO_NODES;
    const isNewEra =
      leader !== before.leader || wish.lost !== undefined || before.replicas.some((id) => !replicas.includes(id));
    return {
      replicas,
      isr,
      elr,
      adding,
      removing,
      leader,
      lastLeader: leader === NO_LEADER ? lastLeader : NO_LEADER,
      leaderEpoch: before.leaderEpoch + Number(isNewEra),
      partitionEpoch: before.partitionEpoch + 1,
    };
  };

  const statesWith = (proposed: readonly number[]): PartitionImage[] => {
    const assignment = completed(wanted, proposed, settings) ?? wanted;
    const isr = proposed.filter((id) => assignment.replicas.includes(id));
    const fit = narrowed(isr, hasRoom);
    const wished = wish.leader !== undefined && hasRoom(wish.leader) ? wish.leader : undefined;
    const sitting = [wished, before.leader].find((id) => id !== undefined && fit.includes(id));
    return (sitting === undefined ? best(fit, assignment) : [sitting]).map((id) => stateWith(assignment, isr, id));
  };

  /** Who may lead once the ISR is empty. */
  const successors = (): readonly number[] => {
    const up = wanted.replicas.filter((id) => electable.has(id));
    const clean = up.filter((id) => eligible.includes(id));
    if (clean.length > 0) return best(narrowed(clean, hasRoom), wanted);
    const takesAny = wish.unclean === true || circumstances.allowsUnclean || wanted.replicas.length === 1;
    if (up.includes(lastLeader) && (takesAny || eligible.length === 0)) return [lastLeader];
    if (!takesAny) return NO_NODES;
    const withData = narrowed(up, (id) => id !== wish.lost);
    return best(
      narrowed(withData, (id) => !wanted.adding.includes(id)),
      wanted,
    );
  };

  let isr = inSync.filter((id) => electable.has(id));
  // A leader that is stopping keeps what nobody in sync can take.
  if (isr.length === 0) isr = inSync.filter((id) => id === before.leader && stopping.has(id));
  const states = isr.length > 0 ? statesWith(isr) : successors().flatMap((id) => statesWith([id]));
  if (states.length === 0) states.push(stateWith(wanted, NO_NODES, NO_LEADER));
  const isIdle =
    wish.isr === undefined && isSameState(before, { ...states[0]!, partitionEpoch: before.partitionEpoch });
  return isIdle ? [] : states;
}

/** The replicas that a partition has once its reassignment, if any, completes. */
export function targetOf({ replicas, removing }: Assignment): readonly number[] {
  return removing.length === 0 ? replicas : replicas.filter((id) => !removing.includes(id));
}

/** The replicas that the partition could be led from without an unclean election. */
export function keepersOf({ isr, elr, lastLeader }: PartitionImage): readonly number[] {
  return isr.length + elr.length > 0 || lastLeader === NO_LEADER ? [...isr, ...elr] : [lastLeader];
}

export function isReassigning({ adding, removing }: Assignment): boolean {
  return adding.length > 0 || removing.length > 0;
}

/**
 * A reassignment completes once its new replicas are in sync, unless that would leave fewer in sync than the minimum,
 * or than there are without it while another could still catch up.
 */
function completed(
  assignment: Assignment,
  isr: readonly number[],
  settings: Circumstances["settings"],
): Assignment | undefined {
  if (!isReassigning(assignment)) return undefined;
  const { adding } = assignment;
  const done = { replicas: targetOf(assignment), adding: NO_NODES, removing: NO_NODES };
  const behind = done.replicas.filter((id) => !isr.includes(id));
  if (behind.some((id) => adding.includes(id))) return undefined;
  const oldInSync = isr.filter((id) => !adding.includes(id)).length;
  const needed = Math.max(minInSync(settings, done), Math.min(oldInSync, done.replicas.length));
  return done.replicas.length - behind.length >= needed ? done : undefined;
}

/** The candidates whose election would not soon be undone, in the order of the replicas. */
function best(candidates: readonly number[], { replicas, removing }: Assignment): readonly number[] {
  const ordered = replicas.filter((id) => candidates.includes(id));
  return narrowed(
    narrowed(ordered, (id) => !removing.includes(id)),
    (id) => id === replicas[0],
  );
}

/** Those that pass the test, or all if none does. */
function narrowed(nodeIds: readonly number[], test: (nodeId: number) => boolean): readonly number[] {
  return nodeIds.some(test) ? nodeIds.filter(test) : nodeIds;
}
