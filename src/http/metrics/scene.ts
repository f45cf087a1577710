// All that a scrape must wait for, or go through the logs for, is gathered here once.
import { type Coordinated, type LagTotal, measuredGroups, totalOf } from "../../api/observer/groups.ts";
import type { PartitionLag } from "../../api/observer/lag-meter.ts";
import { type DirectoryUse, directoryUses, isLed, visitReplicas } from "../../api/observer/logs.ts";
import { isUnderReplicated } from "../../api/observer/standing.ts";
import { openTransactions } from "../../api/observer/transactions.ts";
import type { Services } from "../../api/services.ts";
import { forEachPaced } from "../../base/clock.ts";
import type { DiskSpace } from "../../base/disk.ts";
import { entryOf } from "../../base/maps.ts";
import type { HostedTopic } from "../../replication/hosted-topics.ts";
import type { Partition } from "../../replication/partition.ts";
import type { TransactionState } from "../../transactions/state.ts";
import { dirtyBytesOf } from "../../upkeep/plan.ts";
import { holds, type Visit } from "../api/visit.ts";
import { type Descriptors, descriptors } from "./descriptors.ts";

/** Well under Prometheus' usual timeout of 10 s. */
const LAG_WAIT_MS = 2000;

type Viewer = Pick<Visit, "services" | "asker">;

export interface Scene {
  readonly services: Services;
  /** Those that the asker may describe, and of which this broker has a replica. */
  readonly topics: readonly HostedTopic[];
  /** The replicas of those topics. */
  readonly replicas: readonly Partition[];
  /** Of all replicas, whoever asks. */
  readonly totals: Totals;
  readonly directories: readonly (DirectoryUse & { readonly space: DiskSpace })[];
  readonly groups: readonly Coordinated[];
  readonly lags: readonly { readonly group: string; readonly topic: string; readonly total: LagTotal }[];
  /** Oldest first. */
  readonly transactions: readonly TransactionState[];
  readonly descriptors: Descriptors | undefined;
}

interface Totals {
  replicas: number;
  leaders: number;
  underReplicated: number;
  underMinInSync: number;
  dirtyBytes: number;
  uploadBacklogBytes: number;
}

export async function sceneFor(viewer: Viewer): Promise<Scene> {
  const { services } = viewer;
  const groups = await groupsFor(viewer);
  const directories = (await directoryUses(services)).flatMap((use) => {
    const space = use.store.health.space();
    return space === undefined ? [] : { ...use, space };
  });
  const rest = { transactions: await openTransactions(services), descriptors: await descriptors() };
  return { services, directories, ...groups, ...rest, ...(await replicasFor(viewer)) };
}

async function replicasFor(viewer: Viewer): Promise<Pick<Scene, "topics" | "replicas" | "totals">> {
  const { host, replicas: hosted, tiering } = viewer.services;
  const totals = {
    replicas: 0,
    leaders: 0,
    underReplicated: 0,
    underMinInSync: 0,
    dirtyBytes: 0,
    uploadBacklogBytes: 0,
  };
  const topics: HostedTopic[] = [];
  const replicas: Partition[] = [];
  let last: HostedTopic | undefined;
  await visitReplicas(host.clock, hosted.topics(), (partition, topic) => {
    if (topic !== last && holds(viewer, "describe topic", topic.image.name)) topics.push(topic);
    last = topic;
    if (topics.at(-1) === topic) replicas.push(partition);
    totals.replicas++;
    totals.dirtyBytes += dirtyBytesOf(partition.log);
    if (!isLed(partition)) return;
    totals.leaders++;
    totals.uploadBacklogBytes += tiering.backlogOf(partition)?.sizeBytes ?? 0;
    if (isUnderReplicated(partition.state)) totals.underReplicated++;
    if (!partition.hasMinInSync) totals.underMinInSync++;
  });
  return { topics, replicas, totals };
}

async function groupsFor(viewer: Viewer): Promise<Pick<Scene, "groups" | "lags">> {
  const { services } = viewer;
  const found = await measuredGroups(services, null, ({ name }) => holds(viewer, "describe group", name), LAG_WAIT_MS);
  const lags: Scene["lags"][number][] = [];
  await forEachPaced(services.host.clock, found, ({ name, offsets }) => {
    const byTopic = new Map<string, PartitionLag[]>();
    for (const row of offsets ? services.observer.lags.of(offsets) : [])
      entryOf(byTopic, row.topic, () => []).push(row);
    for (const [topic, rows] of byTopic) {
      if (holds(viewer, "describe topic", topic)) lags.push({ group: name, topic, total: totalOf(rows) });
    }
  });
  return { groups: found, lags };
}
