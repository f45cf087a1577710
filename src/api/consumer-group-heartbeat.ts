import { checkHeartbeat, type HeartbeatResponse } from "../groups/consumer/heartbeat.ts";
import { consumerHeartbeat } from "../groups/members.ts";
import { Refusal } from "../protocol/errors.ts";
import { ConsumerGroupHeartbeat } from "../protocol/messages/consumer-group-heartbeat.ts";
import { denial } from "../security/acl/access.ts";
import { clientOf, groupError } from "./group-calls.ts";
import { serve } from "./handler.ts";

export const consumerGroupHeartbeat = serve(
  ConsumerGroupHeartbeat,
  { requires: { "read group": (request) => request.groupId }, refuse, judges: ["describe topic"] },
  async (request, { groups, config }, caller, access) => {
    if (request.subscribedTopicNames?.some((name) => !access.may("describe topic", name)))
      return refuse(denial("describe topic"));
    const result =
      checkHeartbeat(request, caller.version, config.broker) ??
      (await groups.run(request.groupId, (machine) => consumerHeartbeat(machine, request, clientOf(caller))));
    return result instanceof Refusal ? refuse(result) : result;
  },
);

function refuse({ error, errorMessage }: Refusal): HeartbeatResponse {
  return { error: groupError(error), errorMessage, memberEpoch: 0, heartbeatIntervalMs: 0 };
}
