import { Errors } from "../../protocol/errors.ts";
import { ActAs } from "../../protocol/private/act-as.ts";
import { serve } from "../handler.ts";
import { onCluster } from "../permission.ts";

/** How a broker's console reaches the others. It trusts brokers as far as Kafka's forwarding does (KIP-590). */
export const actAs = serve(
  ActAs,
  onCluster("cluster-action", ({ error }) => ({ error })),
  (request, { config }, { origin }) => {
    if (origin.listenerName !== config.interBrokerListener.name) return { error: Errors.CLUSTER_AUTHORIZATION_FAILED };
    origin.principal = request.principal;
    origin.remoteHost = request.remoteHost;
    return { error: Errors.NONE };
  },
);
