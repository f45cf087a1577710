// Shows a plan, starts it, and sees it through.
import { setTimeout as sleep } from "node:timers/promises";
import { keyOf } from "../../client/admin/partitions.ts";
import type { Move } from "../../client/admin/planner/plan.ts";
import type { Reassignment, ReplicaTarget } from "../../client/admin/reassignments.ts";
import type { PartitionDescription } from "../../client/admin/topics.ts";
import { largestReplicas, type Survey } from "./cluster-survey.ts";
import { plural, size, sumOf, table } from "./format.ts";
import { withProgress } from "./progress.ts";
import type { Session } from "./session.ts";
import { CommandError } from "./status.ts";

export interface MoveFlags {
  readonly dryRun?: boolean;
  readonly throttle?: number;
  readonly wait: boolean;
}

const POLL_MS = 250;
/** How far one broker's view of the cluster may be behind another's. */
const STALE_MS = 5000;
const HOW_TO_GO_ON =
  "`tailrace cluster wait` finishes the moves that began, and `tailrace cluster cancel` undoes them.";

export async function carryOut(session: Session, found: Survey, moves: Move[], flags: MoveFlags): Promise<void> {
  const { admin, signal } = session;
  const copyBytes = sumOf(moves, (it) => it.copyBytes);
  const report = (state: string, line: string): Promise<void> =>
    session.print({ state, copyBytes, moves }, () => [line]);
  await session.print(undefined, () => describePlan(found, moves, copyBytes));
  if (flags.dryRun) return report("planned", "This was a dry run: nothing has changed.");

  const targets = moves.map(({ topic, partition, to }) => ({ topic, partition, replicas: to }));
  let elected: number;
  try {
    await admin.reassign(targets, { throttleBytesPerSecond: flags.throttle, signal });
    if (!flags.wait && moves.length > 0) return await report("started", `Started. ${HOW_TO_GO_ON}`);
    elected = await settle(session, targets);
  } catch (error) {
    // The brokers go on copying, so the throttles stay.
    if (moves.length > 0) session.note(HOW_TO_GO_ON);
    throw error;
  }
  if (flags.throttle !== undefined && moves.length > 0) {
    await admin.clearThrottles([...new Set(moves.map(({ topic }) => topic))], session);
  }
  await report(
    "done",
    `Done: ${plural(moves.length, "partition")} moved, ${plural(elected, "preferred leader")} restored.`,
  );
}

function describePlan({ brokers }: Survey, moves: readonly Move[], copyBytes: number): string[] {
  if (moves.length === 0) return ["No replica needs to move."];
  const gain = (count: (replicas: readonly number[]) => boolean): number =>
    sumOf(moves, ({ from, to }) => Number(count(to)) - Number(count(from)));
  const copies = sumOf(moves, ({ from, to }) => to.filter((id) => !from.includes(id)).length);
  return [
    ...table(moves, {
      TOPIC: (it) => it.topic,
      PARTITION: (it) => it.partition,
      FROM: (it) => it.from,
      TO: (it) => it.to,
      COPIES: (it) => size(it.copyBytes),
    }),
    "",
    ...table(brokers, {
      BROKER: (it) => it.nodeId,
      RACK: (it) => it.rack,
      REPLICAS: (it) => `${it.replicas} -> ${it.replicas + gain((replicas) => replicas.includes(it.nodeId))}`,
    }),
    "",
    `The plan changes ${plural(moves.length, "partition")}, and copies ${plural(copies, "replica")} (${size(copyBytes)}).`,
  ];
}

/** Waits until the partitions have those replicas, then gives all their preferred leaders. Returns how many changed leader. */
export async function settle(session: Session, targets: readonly ReplicaTarget[]): Promise<number> {
  const { admin, signal } = session;
  const wanted = new Map(targets.map((it) => [keyOf(it), it.replicas.join()]));
  let progress = `0 of ${plural(wanted.size, "move")} done`;
  const wait = async (): Promise<PartitionDescription[]> => {
    for (let listedAtMs = performance.now(); ; await sleep(POLL_MS, undefined, { signal })) {
      const left = (await admin.listReassignments(session)).filter((it) => wanted.has(keyOf(it)));
      if (left.length > 0) {
        progress = `${wanted.size - left.length} of ${plural(wanted.size, "move")} done${await describeCopies(session, left)}`;
        listedAtMs = performance.now();
        continue;
      }
      // A move is also off the list when it is cancelled, or when the broker that is asked has not heard of it yet.
      const partitions = (await admin.describeTopics(undefined, session)).flatMap((topic) => topic.partitions);
      const missed = partitions.find((it) => wanted.has(keyOf(it)) && wanted.get(keyOf(it)) !== it.replicas.join());
      if (missed === undefined) return partitions;
      if (performance.now() - listedAtMs > STALE_MS) {
        throw new CommandError(`The move of ${keyOf(missed)} was cancelled or replaced from elsewhere.`);
      }
    }
  };
  const misled = (await withProgress(() => progress, wait)).filter((it) => it.leader !== it.replicas[0]);
  const outcomes = await admin.electLeaders("preferred", misled, session);
  return outcomes.filter(({ outcome }) => outcome === "elected").length;
}

async function describeCopies(session: Session, moving: readonly Reassignment[]): Promise<string> {
  const { admin, signal } = session;
  const up = (await admin.describeCluster(session)).brokers.filter((it) => !it.isFenced).map((it) => it.nodeId);
  const down = moving.flatMap(({ adding }) => adding).find((id) => !up.includes(id));
  if (down !== undefined) return `; waiting for broker ${down}, which is down`;
  // A broker that does not answer only costs the figure.
  const dirs = await admin.describeLogDirs({ nodeIds: up, partitions: moving, signal }).catch(() => undefined);
  if (dirs === undefined) return "";
  const sizes = largestReplicas(dirs);
  const held = new Map(up.map((id) => [id, largestReplicas(dirs.filter(({ nodeId }) => nodeId === id))]));
  const leftBytes = sumOf(moving, (it) =>
    sumOf(it.adding, (id) => (sizes.get(keyOf(it)) ?? 0) - (held.get(id)?.get(keyOf(it)) ?? 0)),
  );
  return `, ${size(leftBytes)} left to copy`;
}
