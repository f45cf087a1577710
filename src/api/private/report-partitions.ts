import { pacer } from "../../base/clock.ts";
import { tally } from "../../base/maps.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { ReportPartitions } from "../../protocol/private/reports.ts";
import type { Partition } from "../../replication/partition.ts";
import { serve } from "../handler.ts";
import type { Services } from "../services.ts";

type Response = ResponseOf<typeof ReportPartitions>;
type Run = Response["logs"][number]["local"][number];
type Stretch = Omit<Run, "count">;

const MAX_RUNS = 64;
const MAX_GROUPS_PER_PARTITION = 100;

export const reportPartitions = serve(
  ReportPartitions,
  { judges: ["describe topic", "describe group"] },
  async ({ topic: name, partitions }, services, _caller, access) => {
    const { replicas, host } = services;
    const topic = replicas.topic(name);
    if (!access.may("describe topic", name) || topic === undefined) return { logs: [], places: [] };
    const indexes = new Set(partitions.filter((index) => topic.image.partitions[index] !== undefined));
    const pace = pacer(host.clock);
    const logs = [];
    for (const index of indexes) {
      const partition = replicas.leader(topic, index);
      if (typeof partition !== "number") logs.push(shapeOf(partition));
      await pace();
    }
    return { logs, places: await placesIn(services, name, indexes, (group) => access.holds("describe group", group)) };
  },
);

function shapeOf(partition: Partition): Response["logs"][number] {
  const { log, followers, remote } = partition;
  const localAt = (index: number): Stretch => {
    const { baseOffset, file } = log.segments[index]!;
    return { baseOffset, endOffset: log.segments[index + 1]?.baseOffset ?? log.endOffset, sizeBytes: file.sizeBytes };
  };
  return {
    partition: log.id.partition,
    startOffset: partition.startOffset,
    highWatermark: partition.highWatermark.offset,
    lastStableOffset: partition.lastStable().offset,
    endOffset: log.endOffset,
    followers: followers?.all ?? [],
    local: runsOf(log.segments.length, localAt),
    remote: remote === undefined ? [] : runsOf(remote.count, (index) => remote.segment(index)),
  };
}

/** In a long log, neighbours are taken together. */
function runsOf(segmentCount: number, segmentAt: (index: number) => Stretch): Run[] {
  const width = Math.ceil(segmentCount / MAX_RUNS);
  const runs: Run[] = [];
  for (let index = 0; index < segmentCount; index++) {
    const { baseOffset, endOffset, sizeBytes } = segmentAt(index);
    if (index % width === 0) runs.push({ baseOffset, endOffset, sizeBytes: 0, count: 0 });
    const run = runs.at(-1)!;
    run.endOffset = endOffset;
    run.sizeBytes += sizeBytes;
    run.count++;
  }
  return runs;
}

async function placesIn(
  { groups, host }: Services,
  topic: string,
  indexes: ReadonlySet<number>,
  sees: (group: string) => boolean,
): Promise<Response["places"]> {
  const pace = pacer(host.clock);
  const counts = new Map<number, number>();
  const places = [];
  for (const { offsets } of groups.machines()) {
    for (const group of new Set(offsets.groupIds())) {
      const entries = offsets.committed(group)?.get(topic);
      if (entries === undefined || !sees(group)) continue;
      for (const partition of indexes) {
        const offset = entries.get(partition)?.value.offset ?? -1;
        if (offset < 0 || counts.get(partition) === MAX_GROUPS_PER_PARTITION) continue;
        tally(counts, partition, 1);
        places.push({ partition, group, offset });
      }
      await pace();
    }
  }
  return places;
}
