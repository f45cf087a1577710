import { mapPaced } from "../base/clock.ts";
import { type ClassicDescription, describeClassic } from "../groups/describe.ts";
import { Errors } from "../protocol/errors.ts";
import { DescribeGroups } from "../protocol/messages/describe-groups.ts";
import { onGroup } from "./group-calls.ts";
import { screenClassicGroup } from "./group-screens.ts";
import { serve } from "./handler.ts";

const BLANK = { groupState: "", protocolType: "", protocolData: "", members: [] };
const NOT_FOUND = { error: Errors.GROUP_ID_NOT_FOUND, errorMessage: "No classic group has this id." };

export const describeGroups = serve(
  DescribeGroups,
  { judges: ["describe group", "describe topic"] },
  async (request, services, { version }, access) => {
    const describe = async (groupId: string): Promise<ClassicDescription> => {
      if (!access.may("describe group", groupId))
        return { groupId, ...BLANK, error: Errors.GROUP_AUTHORIZATION_FAILED };
      const authorizedOperations = request.includeAuthorizedOperations
        ? access.operationsOn("group", groupId)
        : undefined;
      const found = await onGroup(services, groupId, (machine) => {
        const group = machine.group(groupId);
        return { result: group?.type === "classic" ? describeClassic(group) : undefined };
      });
      if (typeof found === "number") return { groupId, ...BLANK, error: found };
      if (found !== undefined) return { ...screenClassicGroup(found, access), authorizedOperations };
      // KIP-1043: before version 6, a missing group is no error.
      return { groupId, ...BLANK, groupState: "Dead", ...(version < 6 ? { authorizedOperations } : NOT_FOUND) };
    };
    return { groups: await mapPaced(services.host.clock, new Set(request.groups), describe) };
  },
);
