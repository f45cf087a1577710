import { entryOf } from "../base/maps.ts";
import { deleteOffsets } from "../groups/removal.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { OffsetDelete } from "../protocol/messages/offset-delete.ts";
import { onGroup } from "./group-calls.ts";
import { serve } from "./handler.ts";

export const offsetDelete = serve(
  OffsetDelete,
  {
    requires: { "delete group": (request) => request.groupId },
    refuse: ({ error }) => ({ error, topics: [] }),
    judges: ["read topic"],
  },
  async ({ groupId, topics }, services, _, access) => {
    if (groupId === "") return { error: Errors.INVALID_GROUP_ID, topics: [] };
    const denied = new Set(topics.map(({ name }) => name).filter((name) => !access.may("read topic", name)));
    const doomed = new Map<string, Set<number>>();
    for (const { name, partitions } of topics) {
      const existing = denied.has(name) ? undefined : services.metadata.image.topicsByName.get(name)?.partitions;
      for (const { partitionIndex } of partitions) {
        if (existing?.[partitionIndex] !== undefined) entryOf(doomed, name, () => new Set()).add(partitionIndex);
      }
    }
    const inUse = await onGroup(services, groupId, (machine) => deleteOffsets(machine, groupId, doomed));
    if (typeof inUse === "number") return { error: inUse, topics: [] };
    const errorOf = (name: string, index: number): ErrorCode => {
      if (denied.has(name)) return Errors.TOPIC_AUTHORIZATION_FAILED;
      if (!doomed.get(name)?.has(index)) return Errors.UNKNOWN_TOPIC_OR_PARTITION;
      return inUse.has(name) ? Errors.GROUP_SUBSCRIBED_TO_TOPIC : Errors.NONE;
    };
    return {
      topics: topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, error: errorOf(name, partitionIndex) })),
      })),
    };
  },
);
