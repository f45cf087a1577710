import { DescribeCluster } from "../../../../src/protocol/messages/describe-cluster.ts";
import { scenario } from "../scenario.ts";

export default [
  scenario(DescribeCluster, "options", async (peer, v) => {
    const ask = (label: string, options: object) =>
      peer.ask(label, DescribeCluster, v, { includeClusterAuthorizedOperations: false, ...options });
    await ask("authorized operations", { includeClusterAuthorizedOperations: true });
    await ask("fenced brokers", { includeFencedBrokers: true });
    for (const endpointType of [0, 1, 2, 3]) await ask(`endpoint type ${endpointType}`, { endpointType });
  }),
];
