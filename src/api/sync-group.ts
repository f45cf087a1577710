import { NO_BYTES } from "../base/bytes.ts";
import { sync } from "../groups/members.ts";
import { Errors } from "../protocol/errors.ts";
import { SyncGroup } from "../protocol/messages/sync-group.ts";
import { onGroup, replyOnce } from "./group-calls.ts";
import type { Handler } from "./handler.ts";

export const syncGroup: Handler<typeof SyncGroup, never> = {
  api: SyncGroup,
  permission: {
    requires: { "read group": (request) => request.groupId },
    refuse: ({ error }) => ({ error, assignment: NO_BYTES }),
  },
  async start(request, services, exchange) {
    const reply = replyOnce(exchange, (error) => ({ error, assignment: NO_BYTES }));
    if (exchange.version >= 5 && (request.protocolType === null || request.protocolName === null)) {
      return reply(Errors.INCONSISTENT_GROUP_PROTOCOL);
    }
    if (request.groupId === "") return reply(Errors.INVALID_GROUP_ID);
    const error = await onGroup(services, request.groupId, (machine) => sync(machine, request, reply));
    if (error !== undefined) reply(error);
  },
};
