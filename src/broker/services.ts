import { Observer } from "../api/observer/observer.ts";
import { isFromBroker } from "../api/broker-requests.ts";
import type { Services } from "../api/services.ts";
import { startGroups } from "../groups/groups.ts";
import { ProducerIds } from "../metadata/producer-ids.ts";
import { FetchSessions } from "../replication/fetch-sessions.ts";
import { QuotaThrottler } from "../security/quotas/throttler.ts";
import { RemotePeers } from "../transactions/remote-peers.ts";
import { Transactions } from "../transactions/transactions.ts";
import { Upkeep } from "../upkeep/upkeep.ts";
import type { Shutdown } from "./shutdown.ts";

/** Starts what rests on the replicas. */
export function startServices(
  world: Omit<Services, "producerIds" | "fetchSessions" | "groups" | "transactions" | "observer" | "quotas">,
  shutdown: Shutdown,
): Services {
  const { host, config, metadata, replicas } = world;
  const upkeep = new Upkeep(host, config, metadata, replicas);
  shutdown.add(() => upkeep.close());
  world.tiering.start(replicas);
  shutdown.add(() => world.tiering.close());
  const groups = startGroups(world);
  shutdown.add(() => groups.close());
  const producerIds = new ProducerIds(metadata);
  const peers = new RemotePeers(world);
  shutdown.add(() => peers.close());
  const transactions = new Transactions({ ...world, producerIds }, peers);
  shutdown.add(() => transactions.close());
  const fetchSessions = new FetchSessions(host, config.broker["max.incremental.fetch.session.cache.slots"]);
  const observer = new Observer({ ...world, groups });
  shutdown.add(() => observer.close());
  const quotas = new QuotaThrottler({
    clock: host.clock,
    config,
    quotas: metadata.image.quotas,
    isFromBroker: (request, exchange) => isFromBroker(world, request, exchange),
  });
  return { ...world, observer, quotas, producerIds, fetchSessions, groups, transactions };
}
