// A reader's place in a topic. The reader keeps it, so any broker can take the next request.
import * as v from "valibot";
import { invalidArgument } from "../../../client/errors.ts";
import type { TopicImage } from "../../../metadata/image.ts";
import { parsed, whole } from "../input.ts";

export const START = v.union([
  v.picklist(["oldest", "newest"]),
  v.strictObject({ offset: whole(0) }),
  v.strictObject({ timeMs: whole(0) }),
]);

export type Start = v.InferOutput<typeof START>;

const CURSOR = v.strictObject({
  topicId: v.string(),
  start: START,
  isBackward: v.boolean(),
  /** The partition that goes first, where not all can be read at once. */
  turn: whole(0),
  /** By partition, the next offset to look at, or going backward the one after it. Null where `start` has not been looked up yet. */
  offsets: v.custom<(number | null)[]>(
    (it) => Array.isArray(it) && it.every((offset) => offset === null || (Number.isSafeInteger(offset) && offset >= 0)),
  ),
});

export type Cursor = v.InferOutput<typeof CURSOR>;

export function cursorAt(topic: TopicImage, from: Start | { cursor: string }): Cursor {
  if (typeof from === "string" || !("cursor" in from)) {
    const offsets = topic.partitions.map(() => null);
    return { topicId: topic.id, start: from, isBackward: from === "newest", turn: 0, offsets };
  }
  const cursor = parsed("The cursor", CURSOR, Buffer.from(from.cursor, "base64url"));
  if (cursor.topicId !== topic.id) throw invalidArgument("The cursor is of another topic, or of one that was deleted.");
  // All that is in a new partition came after the cursor was made.
  while (cursor.offsets.length < topic.partitions.length) cursor.offsets.push(0);
  return cursor;
}

export function textOf(cursor: Cursor): string {
  return Buffer.from(JSON.stringify(cursor)).toString("base64url");
}
