import { keyOf } from "../../client/admin/partitions.ts";
import { survey } from "./cluster-survey.ts";
import { plural, size, sumOf, table } from "./format.ts";
import type { Session } from "./session.ts";
import { Status } from "./status.ts";

const NAMED_AT_MOST = 5;

export async function status(session: Session): Promise<number> {
  const { clusterId, controllerId, brokers: surveyed, partitions, moving } = await survey(session);
  const brokers = surveyed.map(({ dirs, isFenced, ...broker }) => ({
    ...broker,
    state: isFenced ? "down" : broker.failure === null ? "up" : "unreachable",
    sizeBytes: dirs.length === 0 ? null : sumOf(dirs, (dir) => sumOf(dir.replicas, (it) => it.sizeBytes)),
    offlineDirs: dirs.filter(({ isOnline }) => !isOnline).map(({ path }) => path),
  }));
  // A replica that is still being copied is not expected to be in sync.
  const adding = new Map(moving.map((it) => [keyOf(it), it.adding]));
  const offline = partitions.filter(({ leader }) => leader === null).map(keyOf);
  const underReplicated = partitions
    .filter((it) => it.leader !== null)
    .filter((it) => it.replicas.some((id) => !it.isr.includes(id) && !adding.get(keyOf(it))?.includes(id)))
    .map(keyOf);
  const problems = [
    ...brokers.flatMap(({ nodeId, state, failure, offlineDirs }) => [
      ...(state === "up" ? [] : [failure ?? `Broker ${nodeId} is down.`]),
      ...offlineDirs.map((path) => `Broker ${nodeId}'s directory ${path} is offline.`),
    ]),
    ...listed("No leader", offline),
    ...listed("Replicas out of sync", underReplicated),
  ];
  const isHealthy = problems.length === 0;
  const counts = { partitions: partitions.length, offline, underReplicated, moving };
  await session.print({ clusterId, controllerId, isHealthy, problems, brokers, ...counts }, () => [
    `Cluster ${clusterId}: ${plural(brokers.length, "broker")}, ${plural(partitions.length, "partition")}`,
    "",
    ...table(brokers, {
      BROKER: (it) => it.nodeId,
      ADDRESS: (it) => it.address,
      RACK: (it) => it.rack,
      STATE: (it) => (it.nodeId === controllerId ? `${it.state}, controller` : it.state),
      LEADERS: (it) => it.leaders,
      REPLICAS: (it) => it.replicas,
      SIZE: (it) => (it.sizeBytes === null ? null : size(it.sizeBytes)),
    }),
    "",
    ...listed("Moving", moving.map(keyOf)),
    ...(isHealthy ? ["Every broker is up, and every replica is in sync."] : problems),
  ]);
  return isHealthy ? Status.OK : Status.UNHEALTHY;
}

function listed(label: string, keys: readonly string[]): string[] {
  const named = keys.slice(0, NAMED_AT_MOST).join(", ") + (keys.length > NAMED_AT_MOST ? ", ..." : "");
  return keys.length === 0 ? [] : [`${label}: ${plural(keys.length, "partition")} (${named})`];
}
