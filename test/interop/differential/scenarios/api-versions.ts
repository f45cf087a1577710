import { ApiVersions } from "../../../../src/protocol/messages/api-versions.ts";
import { DescribeCluster } from "../../../../src/protocol/messages/describe-cluster.ts";
import { requestFrame } from "../../../support/wire-client.ts";
import { scenario } from "../scenario.ts";

const SOFTWARE = { clientSoftwareName: "a-client", clientSoftwareVersion: "1.0" };

export default [
  scenario(ApiVersions, "the ranges", async (peer, v) => {
    await peer.ask("all", ApiVersions, v, SOFTWARE, (reply) => ({
      ...reply,
      apiKeys: Object.fromEntries(reply.apiKeys.map(({ apiKey, ...range }) => [apiKey, range])),
      supportedFeatures: Object.fromEntries(reply.supportedFeatures.map(({ name, ...range }) => [name, range])),
      finalizedFeatures: Object.fromEntries(reply.finalizedFeatures.map(({ name, ...range }) => [name, range])),
    }));
  }),

  scenario(ApiVersions, "who asks", async (peer, v) => {
    const verdict = ({ error, apiKeys }: { error: number; apiKeys: unknown[] }) => ({
      error,
      listed: apiKeys.length > 0,
    });
    const ask = (label: string, body: object) => peer.ask(label, ApiVersions, v, { ...SOFTWARE, ...body }, verdict);
    for (const text of ["", "a b", "-a", "a.", "a_b", "é", "A.b-9"]) {
      await ask(`software named "${text}"`, { clientSoftwareName: text });
      await ask(`software version "${text}"`, { clientSoftwareVersion: text });
    }
    for (const clientId of [null, ""]) {
      await peer.askRaw(
        `client id ${clientId}`,
        requestFrame(ApiVersions, v, SOFTWARE, { clientId }),
        ApiVersions,
        v,
        verdict,
      );
    }
    const { clusterId } = await peer.call(DescribeCluster, { includeClusterAuthorizedOperations: false });
    await ask("expecting this broker", { clusterId, nodeId: 1 });
    await ask("expecting another node", { clusterId, nodeId: 2 });
    await ask("expecting another cluster", { clusterId: "another", nodeId: 1 });
    await ask("naming only the cluster", { clusterId });
    await ask("naming only the node", { nodeId: 1 });
  }),

  scenario(
    ApiVersions,
    "a version from the future",
    async (peer, v) => {
      await peer.askRaw("answered in version 0", requestFrame(ApiVersions, v, SOFTWARE), ApiVersions, 0);
    },
    { from: 100, to: 100 },
  ),
];
