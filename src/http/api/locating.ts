import type { Location } from "../../api/observer/locate.ts";
import { entryOf } from "../../base/maps.ts";
import type { TopicPartition } from "../../client/admin/partitions.ts";
import { NO_LEADER } from "../../metadata/records.ts";
import { Errors } from "../../protocol/errors.ts";
import { LocateOffsets } from "../../protocol/private/reports.ts";
import { ask } from "./asking.ts";
import type { Visit } from "./visit.ts";

const PARTITIONS_PER_REQUEST = 1000;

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
