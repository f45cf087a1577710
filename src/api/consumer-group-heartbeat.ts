import { checkHeartbeat } from "../groups/consumer/heartbeat.ts";
import { consumerHeartbeat } from "../groups/members.ts";
import { Refusal } from "../protocol/errors.ts";
import { ConsumerGroupHeartbeat } from "../protocol/messages/consumer-group-heartbeat.ts";
import { clientOf, groupError } from "./group-calls.ts";
import { serve } from "./handler.ts";

export const consumerGroupHeartbeat = serve(ConsumerGroupHeartbeat, async (request, { groups, config }, caller) => {
  const result =
    checkHeartbeat(request, caller.version, config.broker) ??
    (await groups.run(request.groupId, (machine) => consumerHeartbeat(machine, request, clientOf(caller))));
  if (!(result instanceof Refusal)) return result;
  return { error: groupError(result.error), errorMessage: result.errorMessage, memberEpoch: 0, heartbeatIntervalMs: 0 };
});
