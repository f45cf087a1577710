import { Hono } from "hono";
import { standingOf } from "../../api/observer/standing.ts";
import type { Services } from "../../api/services.ts";
import { formatAddress } from "../../base/address.ts";
import { sumOf } from "../../base/figures.ts";
import type { BrokerImage } from "../../metadata/image.ts";
import { isUp } from "../../metadata/standing.ts";
import { isInternalTopic } from "../../metadata/topic-names.ts";
import { CLUSTER_NAME } from "../../protocol/acls.ts";
import { ReportBroker, ReportGroups, ReportTransactions } from "../../protocol/private/reports.ts";
import type { HttpEnv } from "../context.ts";
import { askAll } from "./asking.ts";
import { type BrokerReport, concernsOf, MAX_CONCERNS_OF_KIND, WORRYING_LAG_MS } from "./concerns.ts";
import { known } from "./paging.ts";
import type { Broker, ClusterSummary } from "./types.ts";
import { holds, visibleTopics } from "./visit.ts";

export const clusterRoutes = new Hono<HttpEnv>().get("/cluster", async (context) => {
  const visit = context.var;
  const { services } = visit;
  const { image, controllerId } = services.metadata;
  const [reportedBy, transactions, groups] = await Promise.all([
    // Each poll would otherwise leave a denial in every broker's log.
    holds(visit, "describe cluster", CLUSTER_NAME)
      ? askAll(visit, ReportBroker, { samplesAfterMs: Number.MAX_SAFE_INTEGER })
      : undefined,
    askAll(visit, ReportTransactions, { limit: MAX_CONCERNS_OF_KIND }),
    askAll(visit, ReportGroups, { minLagMs: WORRYING_LAG_MS }),
  ]);
  const reports = reportedBy?.replies ?? new Map<number, BrokerReport>();
  const topics = visibleTopics(visit);
  const users = topics.filter(({ name }) => !isInternalTopic(name));
  const standings = topics.map(standingOf);
  const listener = listenerForClients(services);
  const brokers = [...image.brokers.values()]
    .sort((a, b) => a.nodeId - b.nodeId)
    .map((broker): Broker => {
      const { nodeId, rack } = broker;
      return {
        nodeId,
        rack,
        address: addressOf(broker, listener),
        state: !isUp(broker) ? "down" : transactions.silent.includes(nodeId) ? "unreachable" : "up",
        leaders: sumOf(standings, (it) => it.leaders.get(nodeId) ?? 0),
        replicas: sumOf(standings, (it) => it.replicas.get(nodeId) ?? 0),
        ...reported(reports.get(nodeId)),
      };
    });
  return context.json({
    clusterId: image.clusterId,
    controllerId: known(controllerId),
    nodeId: services.nodeId,
    bootstrap: brokers.find(({ nodeId }) => nodeId === services.nodeId)?.address ?? "",
    brokers,
    topics: users.length,
    partitions: sumOf(users, ({ partitions }) => partitions.length),
    underReplicatedPartitions: sumOf(users, (it) => standingOf(it).underReplicated),
    offlinePartitions: sumOf(users, (it) => standingOf(it).offline),
    concerns: concernsOf(services, {
      brokers,
      reports,
      topics,
      groups: [...groups.replies.values()].flatMap((reply) => reply.groups),
      transactions: [...transactions.replies.values()].flatMap((reply) => reply.transactions),
    }),
  } satisfies ClusterSummary);
});

/** The first, unless that one is set aside for the brokers. */
function listenerForClients({ metadata, config, nodeId }: Services): string | undefined {
  const names = metadata.image.brokers.get(nodeId)?.endpoints.map(({ name }) => name) ?? [];
  return names.find((name) => name !== config.broker["inter.broker.listener.name"]?.toUpperCase()) ?? names[0];
}

function addressOf({ endpoints }: BrokerImage, listener: string | undefined): string | null {
  const endpoint = endpoints.find(({ name }) => name === listener);
  return endpoint === undefined ? null : formatAddress({ host: endpoint.host ?? "localhost", port: endpoint.port });
}

function reported(
  report: BrokerReport | undefined,
): Pick<Broker, "startedAtMs" | "bytesInPerSecond" | "bytesOutPerSecond" | "directories"> {
  const sample = report?.samples.at(-1);
  return {
    startedAtMs: known(report?.startedAtMs),
    bytesInPerSecond: known(sample?.bytesInPerSecond),
    bytesOutPerSecond: known(sample?.bytesOutPerSecond),
    directories: (report?.directories ?? []).map(({ path, isOnline, logBytes, totalBytes, usableBytes }) => {
      return { path, isOnline, logBytes, totalBytes: known(totalBytes), usableBytes: known(usableBytes) };
    }),
  };
}
