import { forEachPaced } from "../../base/clock.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { ReportGroups } from "../../protocol/private/reports.ts";
import { serve } from "../handler.ts";
import { type Coordinated, measuredGroups, memberCountOf, totalOf } from "../observer/groups.ts";

/** Less than the console waits for this broker, so that a leader that hangs costs only the lag. */
const LAG_WAIT_MS = 1000;

export const reportGroups = serve(
  ReportGroups,
  { judges: ["describe group", "describe topic"] },
  async ({ group: named, topic: only, minLagMs }, services, _caller, access) => {
    const shardCount = services.groups.machines(named).length;
    const counts = (topic: string): boolean => (only ?? topic) === topic && access.holds("describe topic", topic);
    const isWanted = ({ name, group, offsets }: Coordinated): boolean =>
      (minLagMs < 0 || memberCountOf(group) > 0) &&
      (only === null || (offsets?.has(only) === true && counts(only))) &&
      access.holds("describe group", name);
    const found = await measuredGroups(services, named, isWanted, LAG_WAIT_MS);
    const groups: ResponseOf<typeof ReportGroups>["groups"][number][] = [];
    await forEachPaced(services.host.clock, found, ({ name, group, offsets }) => {
      const topics = new Set([...(offsets?.keys() ?? [])].filter(counts));
      const partitions = offsets ? services.observer.lags.of(offsets).filter(({ topic }) => topics.has(topic)) : [];
      const { lag, lagMs, unmeasured } = totalOf(partitions);
      if (lagMs < minLagMs) return;
      groups.push({
        name,
        type: group.type,
        state: group.state,
        members: memberCountOf(group),
        topics: [...topics].sort(),
        lag,
        lagMs,
        unmeasured,
        rebalances: named === null ? [] : group.rebalances.recentOr(group.lastRebalance),
        offsets: named === null ? [] : partitions,
      });
    });
    return { shardCount, groups };
  },
);
