import { Hono } from "hono";
import * as v from "valibot";
import { forEachPaced, yieldTurn } from "../../base/clock.ts";
import { entryOf } from "../../base/maps.ts";
import type { GroupMember } from "../../client/admin/groups.ts";
import { byTopic, compareText } from "../../client/admin/partitions.ts";
import { brokerError } from "../../client/errors.ts";
import { quoted } from "../../config/setting.ts";
import { partitionFor } from "../../coordination/coordinator.ts";
import { Errors } from "../../protocol/errors.ts";
import { type ReplyOf, ReportGroups } from "../../protocol/private/reports.ts";
import type { HttpEnv } from "../context.ts";
import { ask, askAll, gapIn } from "./asking.ts";
import { LIST, PAGE, queryOf, shortText } from "./input.ts";
import { boundsOf } from "./locating.ts";
import { known, pageOf, ranked } from "./paging.ts";
import type { GroupDetail, GroupOffset, GroupSummary, Member } from "./types.ts";
import { demand, holds, type Visit } from "./visit.ts";

type Reported = ReplyOf<typeof ReportGroups>["groups"][number];

export const NAMED = v.strictObject({ name: shortText });
const DETAIL_QUERY = v.strictObject({ ...NAMED.entries, ...PAGE });
const LIST_QUERY = v.strictObject({
  ...LIST,
  order: v.optional(v.picklist(["name", "members", "lag"]), "name"),
  topic: v.optional(shortText),
});

export const groupRoutes = new Hono<HttpEnv>()
  .get("/groups", async (context) => {
    const { search, order, topic, ...page } = queryOf(context, LIST_QUERY);
    const answers = await askAll(context.var, ReportGroups, { topic });
    // While a group moves, two brokers may both have it.
    const byName = new Map<string, GroupSummary>();
    for (const { groups } of answers.replies.values()) {
      await forEachPaced(context.var.services.host.clock, groups, (group) => {
        if (group.name.toLowerCase().includes(search)) byName.set(group.name, summaryOf(group));
      });
    }
    const groups = ranked([...byName.values()], (group) => (order === "name" ? 0 : group[order]));
    return context.json(pageOf(groups, page, gapIn(answers, context.var.services.groups.topic, "groups")));
  })
  .get("/group", async (context) => context.json(await detailOf(context.var, queryOf(context, DETAIL_QUERY))))
  .delete("/group", async (context) => {
    await context.var.client.admin.deleteGroup(queryOf(context, NAMED).name);
    return context.json({});
  });

/** A total that leaves partitions out would pass for the whole. */
function summaryOf({ name, type, state, members, topics, lag, lagMs, unmeasured }: Reported): GroupSummary {
  const whole = (total: number): number | null => (unmeasured > 0 ? null : known(total));
  return { name, type, state, members, topics, lag: whole(lag), lagMs: whole(lagMs) };
}

async function detailOf(visit: Visit, { name, ...page }: v.InferOutput<typeof DETAIL_QUERY>): Promise<GroupDetail> {
  const { coordinator, group } = await reportOn(visit, name);
  const description = await visit.client.admin.describeGroup(name);
  await yieldTurn(visit.services.host.clock);
  const members = description.members.map((member) => memberOf(visit, member));
  const missing = group.unmeasured > 0 ? "The lag is unknown where a partition's leader did not answer." : null;
  const offsets = pageOf(offsetsOf(group, members), page, missing);
  const uncommitted = offsets.items.filter(({ offset }) => offset === null);
  for (const [row, { highWatermark }] of await boundsOf(visit, uncommitted)) row.endOffset = highWatermark;
  const { rebalances } = group;
  return { summary: summaryOf(group), coordinator, assignor: description.assignor, rebalances, members, offsets };
}

async function reportOn(visit: Visit, name: string): Promise<{ coordinator: number; group: Reported }> {
  demand(visit, "describe group", name);
  const failed = `Group ${quoted(name)} cannot be described`;
  const partitions = visit.services.groups.topic?.partitions;
  if (partitions === undefined) throw brokerError(Errors.GROUP_ID_NOT_FOUND, failed);
  const coordinator = partitions[partitionFor(name, partitions.length)]!.leader;
  const reply = await ask(visit, coordinator, ReportGroups, { group: name });
  if (!reply?.shardCount) throw brokerError(Errors.COORDINATOR_NOT_AVAILABLE, failed);
  const [group] = reply.groups;
  if (group === undefined) throw brokerError(Errors.GROUP_ID_NOT_FOUND, failed);
  return { coordinator, group };
}

function memberOf(visit: Visit, { assignment, ...member }: GroupMember): Member {
  const topics = byTopic(assignment, ({ partition }) => partition).filter(({ name }) =>
    holds(visit, "describe topic", name),
  );
  return { ...member, assignment: topics.map(({ name, partitions }) => ({ topic: name, partitions })) };
}

/** Each partition that the group has an offset in, or is assigned. */
function offsetsOf({ offsets }: Reported, members: readonly Member[]): GroupOffset[] {
  const rows = new Map<string, Map<number, GroupOffset>>();
  const rowOf = (topic: string, partition: number): GroupOffset =>
    entryOf(
      entryOf(rows, topic, () => new Map()),
      partition,
      () => {
        return { topic, partition, offset: null, endOffset: null, lag: null, lagMs: null, memberId: null };
      },
    );
  for (const { topic, partition, offset, endOffset, lag, lagMs } of offsets) {
    Object.assign(rowOf(topic, partition), {
      offset,
      endOffset: known(endOffset),
      lag: known(lag),
      lagMs: known(lagMs),
    });
  }
  for (const { memberId, assignment } of members) {
    for (const { topic, partitions } of assignment)
      for (const partition of partitions) rowOf(topic, partition).memberId = memberId;
  }
  return [...rows.keys()]
    .sort(compareText)
    .flatMap((topic) => [...rows.get(topic)!.values()].sort((a, b) => a.partition - b.partition));
}
