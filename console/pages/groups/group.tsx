import type { VNode } from "preact";
import type { GroupDetail } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";
import { brief, count, dateTime, duration, grouped, known } from "../../lib/format.ts";
import { go } from "../../lib/place.ts";
import { usePoll } from "../../lib/poll.ts";
import { Chart } from "../../ui/chart.tsx";
import { Deletion, Opener } from "../../ui/dialog.tsx";
import { Figure, Figures, Heading } from "../../ui/layout.tsx";
import { PAGE_ROWS, useSkip } from "../../ui/list-controls.tsx";
import { Loaded } from "../../ui/notice.tsx";
import { GroupState, trendWord } from "./parts.tsx";
import { Reset } from "./reset.tsx";
import { Members, Offsets } from "./tables.tsx";
import { track, type Tracked } from "./trend.ts";

const INTERVAL_MS = 2000;

export function GroupPage({ name }: { name: string }): VNode {
  const skip = useSkip();
  const polled = usePoll(
    async (signal) => {
      const group = await call("GET /api/group", { query: { name, skip, limit: PAGE_ROWS } }, signal);
      return { ...group, summary: track([group.summary])[0]!, missing: group.offsets.missing };
    },
    [skip],
    INTERVAL_MS,
  );
  const summary = polled.data?.summary;
  const remove = async (): Promise<void> => {
    await call("DELETE /api/group", { query: { name } });
    go(["groups"]);
  };
  return (
    <>
      <Heading title={name} within="Groups" beside={summary && <GroupState state={summary.state} />}>
        {summary && (
          <>
            <Opener label="Delete">
              {(close) => (
                <Deletion noun="group" name={name} act={remove} onClose={close}>
                  The group must have no members. Its offsets are forgotten, and the records stay.
                </Deletion>
              )}
            </Opener>
            <Opener label="Reset offsets">{(close) => <Reset group={summary} onClose={close} />}</Opener>
          </>
        )}
      </Heading>
      <Loaded from={polled}>
        {(group) => (
          <>
            <Totals group={group} summary={group.summary} />
            <div class="halves">
              <Chart
                title="Lag"
                points={group.summary.history}
                series={{ Records: (it) => it.lag }}
                format={(it) => brief(Math.round(it))}
              />
              <Rebalances rebalances={group.rebalances} />
            </div>
            <Members members={group.members} />
            <Offsets group={group} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Totals({ group, summary }: { group: GroupDetail; summary: Tracked }): VNode {
  const { growth } = summary;
  const pace = growth
    ? `By ${brief(Math.abs(growth))} records a second`
    : growth === 0
      ? "No lasting rise or fall"
      : "Watching…";
  const protocol = summary.type === "classic" ? "Classic protocol" : "Consumer protocol";
  return (
    <Figures>
      <Figure label="Lag" note="Records yet to be read">
        {count(summary.lag)}
      </Figure>
      <Figure label="Behind by" note="Age of the oldest of them">
        {known(summary.lagMs, duration)}
      </Figure>
      <Figure label="Trend" note={pace}>
        {trendWord(growth)}
      </Figure>
      <Figure label="Members" note={group.assignor ? `${protocol}, ${group.assignor}` : protocol}>
        {grouped(summary.members)}
      </Figure>
      <Figure label="Coordinator">{known(group.coordinator, (id) => `Broker ${id}`)}</Figure>
    </Figures>
  );
}

function Rebalances({ rebalances }: Pick<GroupDetail, "rebalances">): VNode {
  return (
    <section class="rebalances card" aria-label="Rebalances">
      <h2>Rebalances</h2>
      {rebalances.length === 0 && <p class="muted">None since its coordinator took the group over.</p>}
      <ol>
        {rebalances.map(({ timeMs, reason }, at) => (
          <li key={at}>
            <time class="muted" title={dateTime(timeMs)}>
              {duration(Math.max(1000, Date.now() - timeMs))} ago
            </time>
            <p>{reason}</p>
          </li>
        ))}
      </ol>
    </section>
  );
}
