import { Hono } from "hono";
import * as v from "valibot";
import { standingOf } from "../../api/observer/standing.ts";
import { INT32_MAX } from "../../base/bytes.ts";
import { pacer } from "../../base/clock.ts";
import { TOPIC_SETTINGS } from "../../config/topic-settings.ts";
import type { TopicImage } from "../../metadata/image.ts";
import { isInternalTopic } from "../../metadata/topic-names.ts";
import { type ReplyOf, ReportTopics } from "../../protocol/private/reports.ts";
import type { HttpEnv } from "../context.ts";
import { askAll, silenceOf } from "./asking.ts";
import { bodyOf, flag, LIST, queryOf, shortText, whole } from "./input.ts";
import { pageOf, ranked } from "./paging.ts";
import type { Page, Setting, TopicSummary } from "./types.ts";
import { holds, topicNamed, visibleTopics, type Visit } from "./visit.ts";

type Sums = ReplyOf<typeof ReportTopics>["topics"][number];

const QUERY = v.strictObject({
  ...LIST,
  order: v.optional(v.picklist(["name", "partitions", "records", "size"]), "name"),
  internal: flag,
});
/** Through its entries, since `v.record` takes an array, and drops names such as "constructor" in silence. */
const SETTINGS = v.optional(
  v.pipe(
    v.custom<object>((it) => typeof it === "object" && it !== null && !Array.isArray(it), "it must be an object"),
    v.transform((it) => Object.entries(it)),
    v.array(v.tuple([shortText, shortText])),
    v.maxLength(1000),
    v.transform((entries) => Object.fromEntries(entries)),
  ),
);
const DRAFT = v.strictObject({
  name: shortText,
  partitions: v.optional(whole(1, INT32_MAX)),
  replicationFactor: v.optional(whole(1, 0x7fff)),
  settings: SETTINGS,
});
const GROWTH = v.strictObject({ partitions: whole(1, INT32_MAX) });
const EDITS = v.strictObject({ set: SETTINGS, unset: v.optional(v.pipe(v.array(shortText), v.maxLength(1000))) });

export const topicRoutes = new Hono<HttpEnv>()
  .get("/topics", async (context) => context.json(await listTopics(context.var, queryOf(context, QUERY))))
  .post("/topics", async (context) => {
    const { settings: configs, ...topic } = await bodyOf(context, DRAFT);
    const [created] = await context.var.client.admin.createTopics([{ ...topic, configs }]);
    return context.json(created, 201);
  })
  .get("/topics/:topic", async (context) => {
    const { items } = await summarize(context.var, [topicNamed(context.var, context.req.param("topic"))]);
    return context.json(items[0]);
  })
  .delete("/topics/:topic", async (context) => {
    await context.var.client.admin.deleteTopics([topicNamed(context.var, context.req.param("topic")).name]);
    return context.json({});
  })
  .patch("/topics/:topic", async (context) => {
    const { name } = topicNamed(context.var, context.req.param("topic"));
    await context.var.client.admin.growTopics([{ name, ...(await bodyOf(context, GROWTH)) }]);
    return context.json({});
  })
  .get("/topics/:topic/settings", async (context) => {
    const { name } = topicNamed(context.var, context.req.param("topic"));
    const [entries] = await context.var.client.admin.describeConfigs([{ type: "topic", name }]);
    const settings = entries!.map(({ name, value, source }): Setting => {
      return { name, value, source, help: TOPIC_SETTINGS.get(name)?.help ?? null };
    });
    return context.json({ settings });
  })
  .patch("/topics/:topic/settings", async (context) => {
    const { name } = topicNamed(context.var, context.req.param("topic"));
    await context.var.client.admin.alterConfigs([{ type: "topic", name, ...(await bodyOf(context, EDITS)) }]);
    return context.json({});
  });

/** Only an order by records or size needs the logs of more than one page's topics. */
async function listTopics(visit: Visit, query: v.InferOutput<typeof QUERY>): Promise<Page<TopicSummary>> {
  const { search, order, internal } = query;
  const topics = visibleTopics(visit).filter(
    ({ name }) => (internal || !isInternalTopic(name)) && name.toLowerCase().includes(search),
  );
  if (order === "name" || order === "partitions") {
    const page = pageOf(
      ranked(topics, (it) => (order === "name" ? 0 : it.partitions.length)),
      query,
      null,
    );
    return { ...page, ...(await summarize(visit, page.items)) };
  }
  const { items, missing } = await summarize(visit, topics);
  return pageOf(
    ranked(items, (it) => (order === "records" ? it.records : it.localBytes)),
    query,
    missing,
  );
}

async function summarize(visit: Visit, topics: readonly TopicImage[]): Promise<Omit<Page<TopicSummary>, "total">> {
  const answers = await askAll(visit, ReportTopics, { topics: topics.map(({ name }) => name) });
  const pace = pacer(visit.services.host.clock);
  const byName = new Map<string, Sums>();
  for (const reply of answers.replies.values()) {
    for (const part of reply.topics) {
      const sums = byName.get(part.name);
      if (sums === undefined) byName.set(part.name, part);
      else for (const key of ["ledPartitions", "records", "localBytes", "remoteBytes"] as const) sums[key] += part[key];
    }
    await pace();
  }
  const items = [];
  for (const topic of topics) {
    items.push(summaryOf(visit, topic, byName.get(topic.name)));
    await pace();
  }
  return { items, missing: silenceOf(answers) };
}

function summaryOf(visit: Visit, topic: TopicImage, sums: Sums | undefined): TopicSummary {
  const { name, partitions, configs } = topic;
  const { offline, underReplicated } = standingOf(topic);
  // A sum over some of the partitions, or over some twice, would pass for the topic's.
  const ofAll = sums?.ledPartitions === partitions.length ? sums : undefined;
  const seesSettings = holds(visit, "describe-configs topic", name);
  return {
    name,
    isInternal: isInternalTopic(name),
    partitions: partitions.length,
    replicationFactor: partitions[0]!.replicas.length - partitions[0]!.adding.length,
    underReplicatedPartitions: underReplicated,
    offlinePartitions: offline,
    records: ofAll?.records ?? null,
    localBytes: ofAll?.localBytes ?? null,
    remoteBytes: ofAll?.remoteBytes ?? null,
    cleanupPolicy: seesSettings ? visit.services.config.topic(configs)["cleanup.policy"].join() : null,
  };
}
