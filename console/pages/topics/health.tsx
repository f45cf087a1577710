import type { VNode } from "preact";
import type { TopicSummary } from "../../../src/http/api/types.ts";
import { grouped } from "../../lib/format.ts";
import { Status } from "../../ui/layout.tsx";

export function TopicHealth({ topic }: { topic: TopicSummary }): VNode {
  const { offlinePartitions: offline, underReplicatedPartitions: behind } = topic;
  if (offline > 0) return <Status tone="critical">{grouped(offline)} offline</Status>;
  if (behind > 0) return <Status tone="warning">{grouped(behind)} under-replicated</Status>;
  return <Status tone="good">In sync</Status>;
}
