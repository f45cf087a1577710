import { isUp } from "../metadata/standing.ts";
import { Errors } from "../protocol/errors.ts";
import { DescribeCluster } from "../protocol/messages/describe-cluster.ts";
import { clusterOperations } from "./authorized-operations.ts";
import { addressOf, ClusterView } from "./cluster-view.ts";
import { serve } from "./handler.ts";

// The endpoint types of KIP-919.
const BROKERS = 1;
const CONTROLLERS = 2;

export const describeCluster = serve(
  DescribeCluster,
  { judges: ["describe cluster"] },
  (request, services, { origin }, access) => {
    const { endpointType, includeClusterAuthorizedOperations } = request;
    if (endpointType !== BROKERS) {
      return {
        error: endpointType === CONTROLLERS ? Errors.MISMATCHED_ENDPOINT_TYPE : Errors.UNSUPPORTED_ENDPOINT_TYPE,
        errorMessage: `This is a broker's endpoint (type ${BROKERS}), and the request is for type ${endpointType}.`,
        clusterId: "",
        brokers: [],
      };
    }
    const { image, controllerId } = new ClusterView(services, origin);
    const brokers = [...image.brokers.values()].flatMap((broker) => {
      const address = addressOf(broker, origin);
      const isFenced = !isUp(broker);
      if (address === undefined || (isFenced && !request.includeFencedBrokers)) return [];
      return { ...address, brokerId: broker.nodeId, isFenced };
    });
    return {
      clusterId: image.clusterId,
      controllerId,
      brokers,
      clusterAuthorizedOperations: clusterOperations(access, includeClusterAuthorizedOperations),
    };
  },
);
