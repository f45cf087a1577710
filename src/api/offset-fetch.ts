import { mapPaced } from "../base/clock.ts";
import { ZERO_UUID } from "../base/uuid.ts";
import { type FetchedTopics, fetchOffsets, noOffset, type OffsetQuery } from "../groups/offsets/fetch.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { OffsetFetch } from "../protocol/messages/offset-fetch.ts";
import { check } from "../security/acl/access.ts";
import { onGroup } from "./group-calls.ts";
import { serve } from "./handler.ts";

export const offsetFetch = serve(
  OffsetFetch,
  { judges: ["describe group", "describe topic"] },
  async (request, services, { version }, access) => {
    const fetch = async (query: OffsetQuery): Promise<{ groupId: string; error: ErrorCode; topics: FetchedTopics }> => {
      const { groupId } = query;
      const topics =
        check(access, "describe group", groupId)?.error ??
        (await onGroup(services, groupId, (machine) => ({
          result: fetchOffsets(machine, query, version >= 10, request.requireStable, access),
        })));
      return typeof topics === "number"
        ? { groupId, error: topics, topics: [] }
        : { groupId, error: Errors.NONE, topics };
    };
    if (version >= 8) {
      const queries = new Map(request.groups.map((query) => [query.groupId, query]));
      return { groups: await mapPaced(services.host.clock, queries.values(), fetch) };
    }
    const topics = request.topics?.map((topic) => ({ ...topic, topicId: ZERO_UUID })) ?? null;
    const fetched = await fetch({ groupId: request.groupId, memberId: null, memberEpoch: -1, topics });
    if (version >= 2 || fetched.error === Errors.NONE) return fetched;
    // Version 1 has no place for an error but the partitions.
    return {
      topics: topics!.map(({ name, partitionIndexes }) => ({
        name,
        partitions: partitionIndexes.map((index) => noOffset(index, fetched.error)),
      })),
    };
  },
);
