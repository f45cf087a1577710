import { Hono } from "hono";
import * as v from "valibot";
import { entryOf } from "../../base/maps.ts";
import { compareText } from "../../client/admin/partitions.ts";
import type { MetadataImage, TopicImage } from "../../metadata/image.ts";
import { isOffline, isUp } from "../../metadata/standing.ts";
import { type ReplyOf, ReportPartitions } from "../../protocol/private/reports.ts";
import type { HttpEnv } from "../context.ts";
import { askAll, silenceOf } from "./asking.ts";
import { flag, PAGE, queryOf } from "./input.ts";
import { known, pageOf } from "./paging.ts";
import type { Page, PartitionLog } from "./types.ts";
import { topicNamed } from "./visit.ts";

type Shape = ReplyOf<typeof ReportPartitions>["logs"][number];

const QUERY = v.strictObject({ ...PAGE, troubled: flag });

export const partitionRoutes = new Hono<HttpEnv>().get("/topics/:topic/partitions", async (context) => {
  const visit = context.var;
  const query = queryOf(context, QUERY);
  const topic = topicNamed(visit, context.req.param("topic"));
  const isWanted = (index: number): boolean =>
    !query.troubled || topic.partitions[index]!.isr.length < topic.partitions[index]!.replicas.length;
  const { items: indexes, total } = pageOf([...topic.partitions.keys()].filter(isWanted), query, null);

  const answers = await askAll(visit, ReportPartitions, { topic: topic.name, partitions: indexes });
  const shapes = new Map<number, Shape>();
  const places = new Map<number, PartitionLog["groups"]>();
  for (const [nodeId, reply] of answers.replies) {
    for (const shape of reply.logs)
      if (topic.partitions[shape.partition]!.leader === nodeId) shapes.set(shape.partition, shape);
    for (const { partition, ...place } of reply.places) entryOf(places, partition, () => []).push(place);
  }
  const items = indexes.map((index) => ({
    ...pictureOf(visit.services.metadata.image, topic, index, shapes.get(index)),
    groups: (places.get(index) ?? []).sort((a, b) => compareText(a.group, b.group)),
  }));
  return context.json({ items, total, missing: silenceOf(answers) } satisfies Page<PartitionLog>);
});

function pictureOf(
  image: MetadataImage,
  topic: TopicImage,
  partition: number,
  shape?: Shape,
): Omit<PartitionLog, "groups"> {
  const { leader, leaderEpoch, isr } = topic.partitions[partition]!;
  const replicas = topic.partitions[partition]!.replicas.map((nodeId) => {
    const broker = image.brokers.get(nodeId);
    const progress = nodeId === leader ? shape : shape?.followers.find((follower) => follower.nodeId === nodeId);
    return {
      nodeId,
      isInSync: isr.includes(nodeId),
      isOffline: !isUp(broker) || isOffline(image, broker!, topic.id, partition),
      endOffset: known(progress?.endOffset),
    };
  });
  const picture = { partition, leader: known(leader), leaderEpoch, replicas };
  if (shape === undefined) return { ...picture, log: null };
  const { startOffset, highWatermark, lastStableOffset, endOffset, local, remote } = shape;
  return { ...picture, log: { startOffset, highWatermark, lastStableOffset, endOffset, local, remote } };
}
