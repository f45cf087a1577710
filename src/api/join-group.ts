import { join } from "../groups/members.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { JoinGroup } from "../protocol/messages/join-group.ts";
import { clientOf, onGroup, replyOnce } from "./group-calls.ts";
import type { Handler } from "./handler.ts";

/** Clients offer a handful. Each costs memory for as long as the member stays. */
const MAX_PROTOCOLS = 32;

export const joinGroup: Handler<typeof JoinGroup, never> = {
  api: JoinGroup,
  permission: { requires: { "read group": (request) => request.groupId }, refuse: ({ error }) => refuse(error, "") },
  async start(request, services, exchange) {
    const { groupId, memberId, sessionTimeoutMs } = request;
    const settings = services.config.broker;
    const reply = replyOnce(exchange, (error) =>
      refuse(error, error === Errors.GROUP_MAX_SIZE_REACHED ? "" : memberId),
    );
    if (groupId === "") return reply(Errors.INVALID_GROUP_ID);
    if (
      sessionTimeoutMs < settings["group.min.session.timeout.ms"] ||
      sessionTimeoutMs > settings["group.max.session.timeout.ms"]
    ) {
      return reply(Errors.INVALID_SESSION_TIMEOUT);
    }
    if (request.protocols.length > MAX_PROTOCOLS) return reply(Errors.INCONSISTENT_GROUP_PROTOCOL);
    let outcome;
    do outcome = await onGroup(services, groupId, (machine) => join(machine, request, clientOf(exchange), reply));
    while (outcome === "again");
    if (outcome !== undefined) reply(outcome);
  },
};

function refuse(error: ErrorCode, memberId: string): ResponseOf<typeof JoinGroup> {
  return { error, protocolName: null, leader: "", memberId, members: [] };
}
