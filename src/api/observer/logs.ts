// A broker's logs, gone through without holding the event loop.
import { type Clock, pacer } from "../../base/clock.ts";
import type { LogStore } from "../../log/log-store.ts";
import type { HostedTopic } from "../../replication/hosted-topics.ts";
import type { Partition } from "../../replication/partition.ts";
import type { ObservedWorld } from "./world.ts";

export interface DirectoryUse {
  readonly store: LogStore;
  logBytes: number;
  damagedLogs: number;
}

const PARTITIONS_PER_LOOK_AT_CLOCK = 128;

export async function visitReplicas(
  clock: Clock,
  topics: Iterable<HostedTopic>,
  visit: (partition: Partition, topic: HostedTopic) => void,
): Promise<void> {
  const pace = pacer(clock);
  let count = 0;
  // A copy, so that a topic that is made again meanwhile does not come twice.
  for (const topic of Array.from(topics)) {
    const { partitions } = topic;
    for (let index = 0; index < partitions.length; index++) {
      const partition = partitions[index];
      if (partition !== undefined) visit(partition, topic);
      if (++count % PARTITIONS_PER_LOOK_AT_CLOCK === 0) await pace();
    }
  }
}

export function isLed(partition: Partition): boolean {
  return partition.isLeader && !partition.isCutOff;
}

/** Of the directories that are online. */
export async function directoryUses({ host, replicas }: ObservedWorld): Promise<DirectoryUse[]> {
  const uses = new Map(
    replicas.stores.online().map((store) => [store.storage, { store, logBytes: 0, damagedLogs: 0 }]),
  );
  await visitReplicas(host.clock, replicas.topics(), ({ log, isDamaged }) => {
    const use = uses.get(log.storage);
    if (use === undefined) return;
    use.logBytes += log.sizeBytes;
    if (isDamaged) use.damagedLogs++;
  });
  return [...uses.values()];
}
