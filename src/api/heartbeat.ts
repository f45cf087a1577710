import * as members from "../groups/members.ts";
import { Errors } from "../protocol/errors.ts";
import { Heartbeat } from "../protocol/messages/heartbeat.ts";
import { onGroup } from "./group-calls.ts";
import { serve } from "./handler.ts";

export const heartbeat = serve(
  Heartbeat,
  { requires: { "read group": (request) => request.groupId }, refuse: ({ error }) => ({ error }) },
  async (request, services) => {
    const { groupId, generationId } = request;
    if (groupId === "") return { error: Errors.INVALID_GROUP_ID };
    return {
      error: await onGroup(services, groupId, (machine) => members.heartbeat(machine, groupId, generationId, request)),
    };
  },
);
