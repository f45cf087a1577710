import { mapPaced } from "../base/clock.ts";
import { deleteGroup } from "../groups/removal.ts";
import { DeleteGroups } from "../protocol/messages/delete-groups.ts";
import { check } from "../security/acl/access.ts";
import { onGroup } from "./group-calls.ts";
import { serve } from "./handler.ts";

export const deleteGroups = serve(
  DeleteGroups,
  { judges: ["delete group"] },
  async ({ groupsNames }, services, _, access) => ({
    results: await mapPaced(services.host.clock, new Set(groupsNames), async (groupId) => ({
      groupId,
      error:
        check(access, "delete group", groupId)?.error ??
        (await onGroup(services, groupId, (machine) => deleteGroup(machine, groupId))),
    })),
  }),
);
