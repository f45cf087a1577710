import { mapPaced } from "../base/clock.ts";
import { type ConsumerDescription, describeConsumer } from "../groups/describe.ts";
import { NO_CONSUMER_GROUP } from "../groups/members.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { ConsumerGroupDescribe } from "../protocol/messages/consumer-group-describe.ts";
import { GROUP_OPERATIONS } from "./authorized-operations.ts";
import { serve } from "./handler.ts";

const NO_ID = new Refusal(Errors.INVALID_GROUP_ID);
const BLANK = { groupState: "", groupEpoch: 0, assignmentEpoch: 0, assignorName: "", members: [] };

export const consumerGroupDescribe = serve(ConsumerGroupDescribe, async (request, { groups, host }) => {
  const authorizedOperations = request.includeAuthorizedOperations ? GROUP_OPERATIONS : undefined;
  const describe = async (groupId: string): Promise<ConsumerDescription> => {
    const found =
      groupId === ""
        ? NO_ID
        : await groups.run(groupId, ({ world }) => {
            const group = world.consumerGroups.get(groupId);
            return { result: group ? describeConsumer(world, group) : NO_CONSUMER_GROUP };
          });
    if (found instanceof Refusal) return { groupId, ...BLANK, error: found.error, errorMessage: found.errorMessage };
    return { ...found, authorizedOperations };
  };
  return { groups: await mapPaced(host.clock, new Set(request.groupIds), describe) };
});
