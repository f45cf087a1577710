import type { MetadataRecord, PartitionRun } from "../../../src/metadata/records.ts";
import { WritableRemoteLog } from "../../../src/metadata/tiers/remote-log.ts";
import type { Stage } from "./stage.ts";
import { entriesIn } from "./truth.ts";

/** The faults, what the clients did, the metadata's changes and what the brokers logged, in order of time. */
export function traceOf(stage: Stage): string[] {
  const { notes, world, plan } = stage;
  const logged = world.machines.flatMap(({ log }, index) =>
    log.map(({ atMs, level, message }) => ({ atMs, who: `broker ${index + 1}`, text: `${level}: ${message}` })),
  );
  const lines = [...notes, ...logged, ...metadataNotes(stage)]
    .sort((a, b) => a.atMs - b.atMs)
    .map(({ atMs, who, text }) => `${atMs.toFixed(1).padStart(9)} ${who.padEnd(12)} ${text}`);
  return [`Plan: ${JSON.stringify({ ...plan, clients: [...plan.clients] })}`, ...lines];
}

function metadataNotes({ world }: Stage) {
  const topicNames = new Map<string, string>();
  const describeRuns = (id: string, runs: readonly PartitionRun[]) =>
    runs.map(({ first, count, state: { leader, leaderEpoch, partitionEpoch, lastLeader, ...sets } }) => {
      const members = Object.entries(sets).flatMap(([name, ids]) => (ids.length > 0 ? `${name} ${ids.join()}` : []));
      const name = `${topicNames.get(id)}-${first}${count > 1 ? `..${first + count - 1}` : ""}`;
      const head = leader < 0 ? `no leader (last ${lastLeader})` : `leader ${leader}`;
      return `${name}: ${head}, epochs ${leaderEpoch}/${partitionEpoch}, ${members.join(", ")}`;
    });
  const describe = (record: MetadataRecord): string[] => {
    if (record.type === "topic") topicNames.set(record.id, record.name);
    if (record.type === "topic") return describeRuns(record.id, record.runs);
    if (record.type === "partitions") return describeRuns(record.topicId, record.runs);
    if (record.type === "broker")
      return [`broker ${record.broker.nodeId} is ${record.broker.state} in epoch ${record.broker.epoch}`];
    if (record.type === "placement")
      return [`broker ${record.nodeId} places ${topicNames.get(record.topicId)}-${record.partitions.join()}`];
    if (record.type === "tier-segments") {
      const log = new WritableRemoteLog();
      log.append(record.rows, record.epochs);
      return [`${topicNames.get(record.topicId)}-${record.partition} has uploaded ${JSON.stringify(log.segment(0))}`];
    }
    return [JSON.stringify(record)];
  };
  return entriesIn(world.etcd).flatMap(({ atMs, address, records }) => {
    const who = `metadata (${world.machines.findIndex((machine) => machine.address === address) + 1})`;
    return records.flatMap(describe).map((text) => ({ atMs, who, text }));
  });
}
