import { partitionFor } from "../coordination/coordinator.ts";
import type { TopicImage } from "../metadata/image.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { FindCoordinator } from "../protocol/messages/find-coordinator.ts";
import { type Access, check } from "../security/acl/access.ts";
import { brokersSeenFrom } from "./cluster-view.ts";
import { serve } from "./handler.ts";
import type { Services } from "./services.ts";

const KeyType = { GROUP: 0, TRANSACTION: 1, SHARE: 2 } as const;

type Location = NonNullable<ResponseOf<typeof FindCoordinator>["coordinators"]>[number];

const NOWHERE = { nodeId: -1, host: "", port: -1 };
const NO_LEADER = new Refusal(Errors.COORDINATOR_NOT_AVAILABLE, "The coordinator's partition has no leader.");

export const findCoordinator = serve(
  FindCoordinator,
  { judges: ["describe group", "describe transactional-id", "cluster-action cluster"] },
  async (request, services, { version, origin }, access) => {
    const keys = version < 4 ? [request.key] : request.coordinatorKeys;
    const denials = keys.map((key) => checkKey(access, request.keyType, key));
    // A client that is refused must not bring an internal topic into being.
    const shared = denials.includes(undefined) ? await topicFor(request.keyType, services) : undefined;
    const brokers = brokersSeenFrom(services.metadata.image, origin);
    const locate = (key: string, index: number): Location => {
      const topic = denials[index] ?? shared!;
      if (topic instanceof Refusal) return { key, ...NOWHERE, error: topic.error, errorMessage: topic.errorMessage };
      const { leader } = topic.partitions[partitionFor(key, topic.partitions.length)]!;
      const broker = brokers.find(({ nodeId }) => nodeId === leader);
      return { key, ...(broker ?? { ...NOWHERE, error: NO_LEADER.error, errorMessage: NO_LEADER.errorMessage }) };
    };
    return version < 4 ? locate(request.key, 0) : { coordinators: keys.map(locate) };
  },
);

function checkKey(
  access: Access<"describe group" | "describe transactional-id" | "cluster-action cluster">,
  keyType: number,
  key: string,
): Refusal | undefined {
  if (keyType === KeyType.GROUP) return check(access, "describe group", key);
  if (keyType === KeyType.TRANSACTION) return check(access, "describe transactional-id", key);
  return keyType === KeyType.SHARE ? check(access, "cluster-action cluster") : undefined;
}

/** Waits for the topic to be created, so that a first client need not ask twice. */
async function topicFor(keyType: number, services: Services): Promise<TopicImage | Refusal> {
  switch (keyType) {
    case KeyType.GROUP:
      return services.groups.ensureTopic();
    case KeyType.TRANSACTION:
      return services.transactions.coordinator.ensureTopic();
    case KeyType.SHARE:
      return new Refusal(Errors.COORDINATOR_NOT_AVAILABLE, "This broker has no coordinator of that kind.");
    default:
      return new Refusal(Errors.INVALID_REQUEST, `There is no key type ${keyType}.`);
  }
}
