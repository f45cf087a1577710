import type { VNode } from "preact";
import type { TopicSummary } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";
import { amend, usePlace, wholeNumberIn } from "../../lib/place.ts";
import { usePoll } from "../../lib/poll.ts";
import { Empty } from "../../ui/layout.tsx";
import { Pager, Toggle, useSkip } from "../../ui/list-controls.tsx";
import { Loaded } from "../../ui/notice.tsx";
import { LogKey, LogPicture } from "./log-picture.tsx";

const PAGE_PARTITIONS = 12;

export function Partitions({ topic }: { topic: TopicSummary }): VNode {
  const query = { skip: useSkip(), limit: PAGE_PARTITIONS, troubled: usePlace().query.troubled === "true" };
  const page = usePoll(
    (signal) => call("GET /api/topics/:topic/partitions", { topic: topic.name, query }, signal),
    Object.values(query),
  );
  return (
    <>
      <div class="toolbar">
        {topic.partitions > PAGE_PARTITIONS && (
          <input
            class="jump"
            type="number"
            min={0}
            max={topic.partitions - 1}
            aria-label="Go to partition"
            placeholder="Go to partition"
            onChange={(event) => amend({ skip: wholeNumberIn(event.currentTarget.value), troubled: false })}
          />
        )}
        <Toggle name="troubled" label="Only those in trouble" />
        <LogKey />
        {page.data && <Pager total={page.data.total} limit={PAGE_PARTITIONS} />}
      </div>
      <Loaded from={page}>
        {({ items, total }) =>
          total === 0 ? (
            <Empty title="Every partition has a leader, and all replicas are in sync" />
          ) : (
            <div class="logs">
              {items.map((it) => (
                <LogPicture key={it.partition} topic={topic.name} partition={it} />
              ))}
            </div>
          )
        }
      </Loaded>
    </>
  );
}
