import { entryOf } from "../../base/maps.ts";
import { ReportTopics } from "../../protocol/private/reports.ts";
import { serve } from "../handler.ts";
import { isLed, visitReplicas } from "../observer/logs.ts";

type Sums = Record<"ledPartitions" | "records" | "localBytes" | "remoteBytes", number> & { readonly name: string };

export const reportTopics = serve(
  ReportTopics,
  { judges: ["describe topic"] },
  async ({ topics }, { replicas, host }, _caller, access) => {
    const seen = [...new Set(topics)].flatMap(
      (name) => (access.may("describe topic", name) && replicas.topic(name)) || [],
    );
    const byName = new Map<string, Sums>();
    await visitReplicas(host.clock, seen, (partition) => {
      if (!isLed(partition)) return;
      const { log } = partition;
      const name = log.id.topic;
      const sums = entryOf(byName, name, () => ({ name, ledPartitions: 0, records: 0, localBytes: 0, remoteBytes: 0 }));
      sums.ledPartitions++;
      sums.records += Math.max(0, log.highWatermark.offset - partition.startOffset);
      sums.localBytes += log.sizeBytes;
      sums.remoteBytes += partition.remote?.sizeBytes ?? 0;
    });
    return { topics: [...byName.values()] };
  },
);
