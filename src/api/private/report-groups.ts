import { pacer } from "../../base/clock.ts";
import { ReportGroups } from "../../protocol/private/reports.ts";
import { serve } from "../handler.ts";
import { measuredGroups, memberCountOf, totalOf } from "../observer/groups.ts";

/** Less than the console waits for this broker, so that a leader that hangs costs only the lag. */
const LAG_WAIT_MS = 1000;

export const reportGroups = serve(
  ReportGroups,
  { judges: ["describe group", "describe topic"] },
  async ({ group: name, topic: only, minLagMs }, services, _caller, access) => {
    const shardCount = services.groups.machines(name).length;
    const counts = (topic: string): boolean => (only ?? topic) === topic && access.holds("describe topic", topic);
    const found = await measuredGroups(
      services,
      name,
      (groupId, offsets) =>
        (only === null || (offsets?.has(only) === true && counts(only))) && access.holds("describe group", groupId),
      LAG_WAIT_MS,
    );
    const pace = pacer(services.host.clock);
    const groups = [];
    for (const { group, offsets } of found) {
      await pace();
      const topics = new Set([...(offsets?.keys() ?? [])].filter(counts));
      const partitions = offsets ? services.observer.lags.of(offsets).filter(({ topic }) => topics.has(topic)) : [];
      const { lag, lagMs, unmeasured } = totalOf(partitions);
      if (lagMs < minLagMs) continue;
      groups.push({
        name: group.id,
        type: group.type,
        state: group.state,
        members: memberCountOf(group),
        topics: [...topics].sort(),
        lag,
        lagMs,
        unmeasured,
        rebalances: name === null ? [] : group.rebalances.recentOr(group.lastRebalance),
        offsets: name === null ? [] : partitions,
      });
    }
    return { shardCount, groups };
  },
);
