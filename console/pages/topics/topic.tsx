import type { VNode } from "preact";
import type { TopicSummary } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";
import { count, grouped, known, size } from "../../lib/format.ts";
import { href } from "../../lib/place.ts";
import { usePoll } from "../../lib/poll.ts";
import { Opener } from "../../ui/dialog.tsx";
import { Figure, Figures, Heading } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/notice.tsx";
import { GroupList } from "../groups/groups.tsx";
import { Produce } from "../records/produce.tsx";
import { Records } from "../records/records.tsx";
import { DeleteTopic, GrowTopic } from "./dialogs.tsx";
import { TopicHealth } from "./health.tsx";
import { Partitions } from "./partitions.tsx";
import { Settings } from "./settings.tsx";

const TABS: readonly { title: string; name?: string; show: (topic: TopicSummary) => VNode }[] = [
  { title: "Partitions", show: (topic) => <Partitions topic={topic} /> },
  { title: "Records", name: "records", show: (topic) => <Records topic={topic} /> },
  { title: "Groups", name: "groups", show: (topic) => <GroupList topic={topic.name} /> },
  { title: "Settings", name: "settings", show: (topic) => <Settings topic={topic.name} /> },
];

export function TopicPage({ topic, tab }: { topic: string; tab: string | undefined }): VNode {
  const polled = usePoll((signal) => call("GET /api/topics/:topic", { topic }, signal), [topic]);
  const { data } = polled;
  const current = TABS.find(({ name }) => name === tab) ?? TABS[0]!;
  return (
    <>
      <Heading title={topic} within="Topics" beside={data && <TopicHealth topic={data} />}>
        {data && !data.isInternal && (
          <>
            <Opener label="Delete">{(close) => <DeleteTopic topic={data} onClose={close} />}</Opener>
            <Opener label="Add partitions">{(close) => <GrowTopic topic={data} onClose={close} />}</Opener>
            <Opener label="Produce" icon="plus" class="primary">
              {(close) => <Produce topic={data} onClose={close} />}
            </Opener>
          </>
        )}
      </Heading>
      <Loaded from={polled}>
        {(summary) => (
          <>
            <Figures>
              <Figure label="Records">{count(summary.records)}</Figure>
              <Figure label={summary.remoteBytes ? "Local size" : "Size"}>{known(summary.localBytes, size)}</Figure>
              {Boolean(summary.remoteBytes) && <Figure label="Remote size">{known(summary.remoteBytes, size)}</Figure>}
              <Figure label="Partitions">{grouped(summary.partitions)}</Figure>
              <Figure label="Replicas">{summary.replicationFactor}</Figure>
            </Figures>
            <nav class="tabs ruled" aria-label="Topic">
              {TABS.map(({ title, name }) => (
                <a
                  key={title}
                  href={href(["topics", topic, ...(name ? [name] : [])])}
                  aria-current={name === current.name ? "page" : undefined}
                >
                  {title}
                </a>
              ))}
            </nav>
            {current.show(summary)}
          </>
        )}
      </Loaded>
    </>
  );
}
