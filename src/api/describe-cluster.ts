import { Errors } from "../protocol/errors.ts";
import { DescribeCluster } from "../protocol/messages/describe-cluster.ts";
import { OPERATIONS_OMITTED } from "../protocol/operations.ts";
import { CLUSTER_OPERATIONS } from "./authorized-operations.ts";
import { brokersSeenFrom } from "./cluster-view.ts";
import { serve } from "./handler.ts";

// The endpoint types of KIP-919.
const BROKERS = 1;
const CONTROLLERS = 2;

export const describeCluster = serve(DescribeCluster, (request, { metadata }, { origin }) => {
  const { endpointType, includeClusterAuthorizedOperations } = request;
  if (endpointType !== BROKERS) {
    return {
      error: endpointType === CONTROLLERS ? Errors.MISMATCHED_ENDPOINT_TYPE : Errors.UNSUPPORTED_ENDPOINT_TYPE,
      errorMessage: `This is a broker's endpoint (type ${BROKERS}), and the request is for type ${endpointType}.`,
      clusterId: "",
      brokers: [],
    };
  }
  const { image, controllerId } = metadata;
  return {
    clusterId: image.clusterId,
    controllerId,
    brokers: brokersSeenFrom(image, origin).map(({ nodeId, ...address }) => ({ brokerId: nodeId, ...address })),
    clusterAuthorizedOperations: includeClusterAuthorizedOperations ? CLUSTER_OPERATIONS : OPERATIONS_OMITTED,
  };
});
