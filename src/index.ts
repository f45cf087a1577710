export { StartError, type StartErrorCode } from "./base/errors.ts";
export { type BrokerOptions, type RunningBroker, startBroker } from "./embedding/broker.ts";
export { type ClusterOptions, type RunningCluster, startCluster } from "./embedding/cluster.ts";
