import { leave } from "../groups/members.ts";
import { Errors } from "../protocol/errors.ts";
import { LeaveGroup } from "../protocol/messages/leave-group.ts";
import { onGroup } from "./group-calls.ts";
import { serve } from "./handler.ts";

export const leaveGroup = serve(
  LeaveGroup,
  { requires: { "read group": (request) => request.groupId }, refuse: ({ error }) => ({ error }) },
  async ({ groupId, memberId, members }, services, { version }) => {
    if (groupId === "") return { error: Errors.INVALID_GROUP_ID };
    const leavers = version < 3 ? [{ memberId, groupInstanceId: null, reason: null }] : members;
    const errors = await onGroup(services, groupId, (machine) => leave(machine, groupId, leavers));
    if (typeof errors === "number") return { error: errors };
    return version < 3
      ? { error: errors[0] }
      : { members: leavers.map((leaver, i) => ({ ...leaver, error: errors[i] })) };
  },
);
