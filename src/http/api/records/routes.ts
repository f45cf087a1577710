import { Hono } from "hono";
import * as v from "valibot";
import type { HttpEnv } from "../../context.ts";
import { bodyOf, partitionNumber, shortText, text, whole } from "../input.ts";
import type { Bytes } from "../types.ts";
import { checkPartition, demand, topicNamed } from "../visit.ts";
import { START } from "./cursor.ts";
import { readRecords } from "./read.ts";

const PRODUCER = { createTopics: false, deliveryTimeoutMs: 10_000 };

const QUERY = v.strictObject({
  partition: v.optional(partitionNumber),
  from: v.union(
    [...START.options, v.strictObject({ cursor: v.string() })],
    'it must be "oldest", "newest", { offset }, { timeMs } or { cursor }',
  ),
  filter: v.optional(v.pipe(text, v.maxLength(1000)), ""),
  limit: v.optional(whole(1, 1000), 50),
  waitMs: v.optional(whole(0, 25_000), 0),
  whole: v.optional(v.boolean(), false),
});

/** Node skips what is not base64, so the text must be what the bytes give back. */
const BASE64 = v.pipe(
  v.string(),
  v.check((it) => Buffer.from(it, "base64").toString("base64") === it),
);
const BYTES = v.nullable(
  v.union(
    [v.strictObject({ text }), v.strictObject({ base64: BASE64 })],
    "it must be null, { text } with valid Unicode, or { base64 } with padded base64",
  ),
);
const DRAFT = v.strictObject({
  partition: v.optional(partitionNumber),
  key: v.optional(BYTES, null),
  value: BYTES,
  headers: v.optional(v.pipe(v.array(v.strictObject({ name: shortText, value: BYTES })), v.maxLength(1000)), []),
});

export const recordRoutes = new Hono<HttpEnv>()
  .post("/topics/:topic/read", async (context) => {
    const query = await bodyOf(context, QUERY);
    const topic = topicNamed(context.var, context.req.param("topic"));
    demand(context.var, "read topic", topic.name);
    checkPartition(topic, query.partition);
    return context.json(await readRecords(context.var, topic, query, context.req.raw.signal));
  })
  .post("/topics/:topic/records", async (context) => {
    const draft = await bodyOf(context, DRAFT);
    const topic = topicNamed(context.var, context.req.param("topic"));
    demand(context.var, "write topic", topic.name);
    checkPartition(topic, draft.partition);
    const producer = context.var.client.producer(PRODUCER);
    try {
      const { partition, offset } = await producer.send({
        topic: topic.name,
        partition: draft.partition,
        key: bytesOf(draft.key),
        value: bytesOf(draft.value),
        headers: draft.headers.map(({ name, value }) => ({ key: name, value: bytesOf(value) })),
      });
      return context.json({ partition, offset }, 201);
    } finally {
      await producer.close();
    }
  });

function bytesOf(given: Bytes | null): Buffer | null {
  return given && ("text" in given ? Buffer.from(given.text) : Buffer.from(given.base64, "base64"));
}
