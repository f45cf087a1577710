// What the handlers of the group APIs share.
import type { Reply } from "../groups/classic/member.ts";
import type { GroupMachine } from "../groups/machine.ts";
import type { Client, GroupDecision } from "../groups/world.ts";
import { type ErrorCode, Errors, Refusal } from "../protocol/errors.ts";
import type { Exchange } from "../transport/exchange.ts";
import type { Caller } from "./handler.ts";
import type { Services } from "./services.ts";

/** The host is written as Java writes an address, which is what tools show. */
export function clientOf({ version, clientId, origin: { principal, remoteHost } }: Caller): Client {
  return { version, clientId: clientId ?? "", clientHost: `/${remoteHost}`, asker: { principal, remoteHost } };
}

/** The operation's result once it is committed, or else an error code. */
export async function onGroup<T>(
  { groups }: Services,
  groupId: string,
  operation: (machine: GroupMachine) => GroupDecision<T>,
): Promise<T | ErrorCode> {
  const result = await groups.run(groupId, operation);
  return result instanceof Refusal ? groupError(result.error) : result;
}

/** A group's clients know no code for records that are too large. The broker's log says what happened. */
export function groupError(error: ErrorCode): ErrorCode {
  return error === Errors.MESSAGE_TOO_LARGE ? Errors.UNKNOWN_SERVER_ERROR : error;
}

/** For a request that may wait for other members. The first reply counts, and a closing connection ends the wait. */
export function replyOnce<R extends object>(exchange: Exchange<R>, refuse: (error: ErrorCode) => R): Reply<R> {
  let hasReplied = false;
  const reply: Reply<R> = (response) => {
    if (!hasReplied) exchange.respond(typeof response === "number" ? refuse(groupError(response)) : response);
    hasReplied = true;
  };
  exchange.onAbandon = () => reply(Errors.NOT_COORDINATOR);
  return reply;
}
