import { Hono } from "hono";
import * as v from "valibot";
import { forEachPaced } from "../../base/clock.ts";
import type { PartitionOffset } from "../../client/admin/offsets.ts";
import { keyOf, type TopicPartition } from "../../client/admin/partitions.ts";
import { moveOf, type ResetTarget } from "../../client/admin/reset.ts";
import { brokerError, invalidArgument } from "../../client/errors.ts";
import { quoted } from "../../config/setting.ts";
import { Errors } from "../../protocol/errors.ts";
import type { HttpEnv } from "../context.ts";
import { NAMED } from "./groups.ts";
import { bodyOf, partitionNumber, queryOf, shortText, whole } from "./input.ts";
import { boundsOf, offsetsAt } from "./locating.ts";
import type { OffsetMove } from "./types.ts";
import { checkPartition, demand, topicNamed, type Visit } from "./visit.ts";

const REQUEST = v.strictObject({
  topic: v.optional(shortText),
  to: v.union(
    [
      v.picklist(["earliest", "latest"]),
      v.strictObject({ offset: whole(0) }),
      v.strictObject({ timeMs: whole(0) }),
      v.strictObject({ shiftBy: whole(Number.MIN_SAFE_INTEGER) }),
    ],
    'it must be "earliest", "latest", { offset }, { timeMs } or { shiftBy }',
  ),
});
/** A preview's moves can be sent back as they are. */
const OFFSETS = v.strictObject({
  offsets: v.pipe(v.array(v.object({ topic: shortText, partition: partitionNumber, offset: whole(0) })), v.nonEmpty()),
});

export const resetRoutes = new Hono<HttpEnv>()
  .post("/group/preview", async (context) => {
    const { admin } = context.var.client;
    const { name } = queryOf(context, NAMED);
    const { topic, to } = await bodyOf(context, REQUEST);
    const named = topic === undefined ? undefined : topicNamed(context.var, topic);
    const committed = await admin.groupOffsets(name);
    const partitions = named?.partitions.map((_, partition) => ({ topic: named.name, partition })) ?? committed;
    if (partitions.length === 0) throw invalidArgument(`Group ${quoted(name)} has no offsets, so name a topic.`);
    const target: ResetTarget = typeof to === "object" && "timeMs" in to ? { timestampMs: to.timeMs } : to;
    return context.json({ moves: await movesOf(context.var, partitions, committed, target) });
  })
  .put("/group/offsets", async (context) => {
    const { name } = queryOf(context, NAMED);
    const { offsets } = await bodyOf(context, OFFSETS);
    // A broker would take the partitions that it can, and leave the reset half done.
    for (const { topic, partition } of offsets) {
      checkPartition(topicNamed(context.var, topic), partition);
      demand(context.var, "read topic", topic);
    }
    await context.var.client.admin.setGroupOffsets(name, offsets);
    return context.json({});
  });

/** As `planReset`, in short steps, since this runs on a broker's event loop. */
async function movesOf(
  visit: Visit,
  partitions: readonly TopicPartition[],
  committed: readonly PartitionOffset[],
  to: ResetTarget,
): Promise<OffsetMove[]> {
  const { clock } = visit.services.host;
  const before = new Map<string, number>();
  await forEachPaced(clock, committed, (it) => before.set(keyOf(it), it.offset));
  // The ends come first, so that a record written between the two requests is not passed over.
  const bounds = await boundsOf(visit, partitions);
  const times =
    typeof to === "object" && "timestampMs" in to
      ? await offsetsAt(visit, partitions, to.timestampMs, "uncommitted")
      : undefined;
  const moves: OffsetMove[] = [];
  await forEachPaced(clock, partitions, (it) => {
    const found = bounds.get(it);
    if (found === undefined || times?.has(it) === false) {
      throw brokerError(Errors.LEADER_NOT_AVAILABLE, `The offsets of ${keyOf(it)} cannot be found`);
    }
    const marks = { start: found.startOffset, end: found.highWatermark, timed: times?.get(it) };
    moves.push({ ...moveOf(it, before.get(keyOf(it)) ?? null, marks, to), startOffset: marks.start });
  });
  return moves;
}
