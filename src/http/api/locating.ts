import type { Location } from "../../api/observer/locate.ts";
import { entryOf } from "../../base/maps.ts";
import { byTopic, flatten, keyOf, type TopicPartition } from "../../client/admin/partitions.ts";
import { NO_LEADER } from "../../metadata/records.ts";
import { Errors } from "../../protocol/errors.ts";
import { READ_COMMITTED } from "../../protocol/messages/fetch.ts";
import { ListOffsets } from "../../protocol/messages/list-offsets.ts";
import { LocateOffsets } from "../../protocol/private/reports.ts";
import { ask } from "./asking.ts";
import type { Visit } from "./visit.ts";

const PARTITIONS_PER_REQUEST = 1000;
const LIST_OFFSETS_VERSION = 7;

/** Gives each leader its partitions, some at a time, until `use` says that it did not answer. */
export async function atLeaders<Item extends TopicPartition>(
  { services }: Visit,
  items: readonly Item[],
  use: (leader: number, part: Item[]) => Promise<boolean>,
): Promise<void> {
  const { topicsByName } = services.metadata.image;
  const byLeader = new Map<number, Item[]>();
  for (const item of items) {
    const leader = topicsByName.get(item.topic)?.partitions[item.partition]?.leader ?? NO_LEADER;
    if (leader !== NO_LEADER) entryOf(byLeader, leader, () => []).push(item);
  }
  const useAll = async ([leader, led]: [number, Item[]]): Promise<void> => {
    while (led.length > 0 && (await use(leader, led.splice(0, PARTITIONS_PER_REQUEST))));
  };
  await Promise.all(Array.from(byLeader, useAll));
}

/** The bounds of those partitions whose leaders answer. */
export async function boundsOf<Item extends TopicPartition>(
  visit: Visit,
  items: readonly Item[],
): Promise<Map<Item, Location>> {
  const bounds = new Map<Item, Location>();
  await atLeaders(visit, items, async (leader, part) => {
    const places = part.map(({ topic, partition }) => ({ topic, partition }));
    const reply = await ask(visit, leader, LocateOffsets, { places });
    for (const [at, found] of reply?.places.entries() ?? [])
      if (found.error === Errors.NONE) bounds.set(part[at]!, found);
    return reply !== undefined;
  });
  return bounds;
}

/** For those partitions whose leaders answer: the first record from that time on, or undefined if there is none. */
export async function offsetsAt<Item extends TopicPartition>(
  visit: Visit,
  items: readonly Item[],
  timestamp: number,
  isolation: "committed" | "uncommitted",
): Promise<Map<Item, number | undefined>> {
  const offsets = new Map<Item, number | undefined>();
  await atLeaders(visit, items, async (leader, part) => {
    const topics = byTopic(part, ({ partition }) => ({ partitionIndex: partition, timestamp }));
    const body = { replicaId: -1, isolationLevel: isolation === "committed" ? READ_COMMITTED : 0, topics };
    const reply = await ask(visit, leader, ListOffsets, body, { line: "records", version: LIST_OFFSETS_VERSION });
    const byKey = new Map(part.map((item) => [keyOf(item), item]));
    for (const found of flatten(reply?.topics ?? [])) {
      if (found.error === Errors.NONE)
        offsets.set(byKey.get(keyOf(found))!, found.offset < 0 ? undefined : found.offset);
    }
    return reply !== undefined;
  });
  return offsets;
}
