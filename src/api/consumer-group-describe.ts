import { mapPaced } from "../base/clock.ts";
import { type ConsumerDescription, describeConsumer } from "../groups/describe.ts";
import { NO_CONSUMER_GROUP } from "../groups/members.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { ConsumerGroupDescribe } from "../protocol/messages/consumer-group-describe.ts";
import { check } from "../security/acl/access.ts";
import { screenConsumerGroup } from "./group-screens.ts";
import { serve } from "./handler.ts";

const NO_ID = new Refusal(Errors.INVALID_GROUP_ID);
const BLANK = { groupState: "", groupEpoch: 0, assignmentEpoch: 0, assignorName: "", members: [] };

export const consumerGroupDescribe = serve(
  ConsumerGroupDescribe,
  { judges: ["describe group", "describe topic"] },
  async (request, { groups, host }, _, access) => {
    const describe = async (groupId: string): Promise<ConsumerDescription> => {
      const found =
        check(access, "describe group", groupId) ??
        (groupId === ""
          ? NO_ID
          : await groups.run(groupId, ({ world }) => {
              const group = world.consumerGroups.get(groupId);
              return {
                result: group ? screenConsumerGroup(describeConsumer(world, group), access) : NO_CONSUMER_GROUP,
              };
            }));
      if (found instanceof Refusal) return { groupId, ...BLANK, error: found.error, errorMessage: found.errorMessage };
      const authorizedOperations = request.includeAuthorizedOperations
        ? access.operationsOn("group", groupId)
        : undefined;
      return { ...found, authorizedOperations };
    };
    return { groups: await mapPaced(host.clock, new Set(request.groupIds), describe) };
  },
);
