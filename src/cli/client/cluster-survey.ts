import { tally } from "../../base/maps.ts";
import type { LogDir } from "../../client/admin/log-dirs.ts";
import { keyOf } from "../../client/admin/partitions.ts";
import type { PlannedBroker, PlannedPartition } from "../../client/admin/planner/layout.ts";
import type { Reassignment } from "../../client/admin/reassignments.ts";
import type { PartitionDescription } from "../../client/admin/topics.ts";
import { explain } from "./explain.ts";
import type { Session } from "./session.ts";

export interface SurveyedBroker extends PlannedBroker {
  /** Null for one that is known only by its replicas. */
  readonly address: string | null;
  readonly leaders: number;
  readonly replicas: number;
  readonly dirs: readonly LogDir[];
  /** Why a broker that should be up did not answer. */
  readonly failure: string | null;
}

export interface Survey {
  readonly clusterId: string;
  readonly controllerId: number | null;
  readonly brokers: readonly SurveyedBroker[];
  readonly partitions: readonly PartitionDescription[];
  readonly moving: readonly Reassignment[];
}

/** A broker that does not answer is part of the picture, and no reason to fail. */
export async function survey(session: Session): Promise<Survey> {
  const { admin, signal } = session;
  // Asked first: a move that ends between the two would leave its passing state looking final.
  const moving = await admin.listReassignments(session);
  const [cluster, topics] = await Promise.all([
    admin.describeCluster(session),
    admin.describeTopics(undefined, session),
  ]);
  const partitions = topics.flatMap((topic) => topic.partitions);
  const [leaders, replicas] = [new Map<number | null, number>(), new Map<number, number>()];
  for (const partition of partitions) {
    tally(leaders, partition.leader, 1);
    for (const id of partition.replicas) tally(replicas, id, 1);
  }
  const ids = [...new Set([...cluster.brokers.map((it) => it.nodeId), ...replicas.keys()])].sort((a, b) => a - b);
  const brokers = ids.map(async (nodeId): Promise<SurveyedBroker> => {
    const { address = null, rack = null, isFenced = true } = cluster.brokers.find((it) => it.nodeId === nodeId) ?? {};
    const counts = { leaders: leaders.get(nodeId) ?? 0, replicas: replicas.get(nodeId) ?? 0 };
    const broker = { nodeId, address, rack, isFenced, ...counts, dirs: [], failure: null };
    try {
      return isFenced ? broker : { ...broker, dirs: await admin.describeLogDirs({ nodeIds: [nodeId], signal }) };
    } catch (error) {
      signal.throwIfAborted();
      return { ...broker, failure: explain(error) };
    }
  });
  return { ...cluster, brokers: await Promise.all(brokers), partitions, moving };
}

/** A partition is as large as its largest replica. */
export function largestReplicas(dirs: readonly LogDir[]): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const replica of dirs.flatMap((dir) => dir.replicas)) {
    sizes.set(keyOf(replica), Math.max(replica.sizeBytes, sizes.get(keyOf(replica)) ?? 0));
  }
  return sizes;
}

export function sizedPartitions({ brokers, partitions }: Survey): PlannedPartition[] {
  const sizes = largestReplicas(brokers.flatMap(({ dirs }) => dirs));
  return partitions.map((it) => ({ ...it, sizeBytes: sizes.get(keyOf(it)) ?? 0 }));
}
