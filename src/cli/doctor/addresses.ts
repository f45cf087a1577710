import { parseAddresses } from "../../client/address.ts";
import type { BrokerDescription } from "../../client/admin/brokers.ts";
import { TailraceError } from "../../client/errors.ts";
import { isLoopback } from "../../config/listener-syntax.ts";
import { Metadata } from "../../protocol/messages/metadata.ts";
import type { Session } from "../client/session.ts";
import { type Finding, shellWord } from "./finding.ts";

const check = "address";
const why = "After its first request, a client uses only advertised addresses. Each must lead to its own broker.";
const fix = ["tailrace start --override advertised.listeners=LISTENER://REACHABLE_HOST:PORT  # on that broker"];

/** Goes where a client of that listener would be sent, and checks who answers. */
export async function advertisedAddresses(session: Session): Promise<Finding[]> {
  const { bootstrap } = session;
  const { cluster } = session.client;
  try {
    await cluster.describe([]);
  } catch (error) {
    if (!(error instanceof TailraceError)) throw error;
    const [{ host, port }] = parseAddresses(bootstrap) as [{ host: string; port: number }];
    const why = "No client can start from there. Check the broker, its listeners and the client's security settings.";
    return [
      { check: "bootstrap", level: "problem", found: error.message, why, fix: [`nc -vz ${shellWord(host)} ${port}`] },
    ];
  }
  const { clusterId, brokers } = await session.admin.describeCluster(session);
  const isFromAfar = !parseAddresses(bootstrap).some(({ host }) => isLoopback(host));

  const faultOf = async ({ nodeId, address }: BrokerDescription): Promise<string | undefined> => {
    const twin = brokers.find((other) => other.address === address && other.nodeId !== nodeId && !other.isFenced);
    if (twin !== undefined) return `as broker ${twin.nodeId} does`;
    if (isFromAfar && isLoopback(parseAddresses(address)[0]!.host))
      return "which each client takes for its own machine";
    try {
      const answer = await cluster.call(nodeId, Metadata, { topics: [], allowAutoTopicCreation: false });
      return (answer.clusterId ?? "") === clusterId ? undefined : "where another cluster answers";
    } catch (error) {
      if (!(error instanceof TailraceError)) throw error;
      const cause = error.code === "ADVERTISED_ADDRESS_UNREACHABLE" ? (error.cause as Error) : error;
      return `which fails: ${cause.message.replace(/\.$/, "")}`;
    }
  };
  return Promise.all(
    brokers.map(async (broker): Promise<Finding> => {
      const subject = `Broker ${broker.nodeId} advertises ${broker.address}`;
      if (broker.isFenced) {
        const why =
          "Its replicas are out of sync, and those with no other replica are offline. Start it, or remove it.";
        return {
          check,
          level: "problem",
          found: `${subject}, and is not serving.`,
          why,
          fix: [`tailrace cluster status -b ${shellWord(bootstrap)}`],
        };
      }
      const fault = await faultOf(broker);
      if (fault === undefined) return { check, level: "ok", found: `${subject}, and answers there.` };
      return { check, level: "problem", found: `${subject}, ${fault}.`, why, fix };
    }),
  );
}
