import { decideRemoval } from "../metadata/broker-removal.ts";
import { Refusal } from "../protocol/errors.ts";
import { UnregisterBroker } from "../protocol/messages/unregister-broker.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

export const unregisterBroker = serve(
  UnregisterBroker,
  onCluster("alter", (refusal) => refusal),
  async ({ brokerId }, { metadata, config, host }) => {
    const result = await metadata.tryChange((image) => decideRemoval(image, config, brokerId));
    if (result instanceof Refusal) return { error: result.error, errorMessage: result.errorMessage };
    const { replicaCount, tally } = result;
    const news = `Broker ${brokerId} is removed from the cluster`;
    if (replicaCount === 0) tally.report(host.logger, `${news}.`);
    else tally.report(host.logger, `${news}, and with it a replica of ${replicaCount} partitions.`, "warn");
    return {};
  },
);
