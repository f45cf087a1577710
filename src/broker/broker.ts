import { routesFor } from "../api/routes.ts";
import type { Host } from "../base/host.ts";
import { Turn } from "../base/turn.ts";
import type { NamedAddress } from "../config/listener-syntax.ts";
import { LiveConfig } from "../config/live-config.ts";
import type { StaticConfig } from "../config/static-config.ts";
import { startGroups } from "../groups/groups.ts";
import { asStartError, claimDataDirectory } from "../log/data-directory.ts";
import type { Health } from "../log/health.ts";
import { LogStore } from "../log/log-store.ts";
import { TUNING, type Tuning } from "../log/tuning.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import { ProducerIds } from "../metadata/producer-ids.ts";
import { FetchSessions } from "../replication/fetch-sessions.ts";
import { Replicas } from "../replication/replicas.ts";
import { Transactions } from "../transactions/transactions.ts";
import { Server } from "../transport/server.ts";
import { bindListeners, localAddress } from "./listeners.ts";
import { joinCluster, openMetadata } from "./membership.ts";
import { Shutdown } from "./shutdown.ts";

/** Wires the parts of a broker together, on whatever host it is given. */
export class Broker {
  readonly endpoints: readonly NamedAddress[];
  readonly bootstrap: string;
  /** Resolves if the broker can no longer serve. */
  readonly failure: Promise<Error>;
  readonly #health: Health;
  readonly #shutdown: Shutdown;

  /** Resolves once it serves. Throws `StartError`, with nothing left open. */
  static async start(host: Host, given: StaticConfig, tuning: Tuning = TUNING): Promise<Broker> {
    const shutdown = new Shutdown();
    try {
      for (const notice of given.notices) host.logger.warn(notice);
      shutdown.add(() => host.jobs.close());
      const nodeId = given.broker["node.id"];
      const config = new LiveConfig(given);
      const turn = new Turn(host.clock);
      const directory = await claimDataDirectory(host, given.dataDir, nodeId);
      shutdown.add(() => directory.unlock());

      const metadata = await openMetadata(host, directory);
      followBrokerSettings(metadata, config, nodeId);
      const store = new LogStore(host, turn, config, directory, tuning);
      const replicas = new Replicas(host, nodeId, config, metadata, store);
      shutdown.add(() => replicas.close());
      shutdown.add(() => metadata.close());

      const server = new Server(host, turn, () => config.broker);
      shutdown.add(() => server.close());
      const listeners = await bindListeners(server, given);
      const endpoints = listeners.map((listener) => listener.advertised);
      await joinCluster(host, metadata, directory, { rack: given.broker["broker.rack"], endpoints });
      await replicas.start();

      const groups = startGroups({ host, config, metadata, replicas });
      shutdown.add(() => groups.close());
      const producerIds = new ProducerIds(metadata);
      const fetchSessions = new FetchSessions(host, given.broker["max.incremental.fetch.session.cache.slots"]);
      const transactions = new Transactions({ nodeId, host, config, metadata, replicas, producerIds });
      shutdown.add(() => transactions.close());
      server.serve(
        routesFor({ nodeId, host, turn, config, metadata, producerIds, replicas, fetchSessions, groups, transactions }),
      );
      return new Broker(listeners, store.health, shutdown);
    } catch (error) {
      await Promise.allSettled([shutdown.run()]);
      throw asStartError(given.dataDir, error);
    }
  }

  private constructor(endpoints: readonly NamedAddress[], health: Health, shutdown: Shutdown) {
    this.endpoints = endpoints;
    this.bootstrap = localAddress(endpoints[0]!);
    this.failure = health.failure;
    this.#health = health;
    this.#shutdown = shutdown;
  }

  get ready(): boolean {
    return !this.#shutdown.hasBegun && !this.#health.offline;
  }

  /** Answers what is under way, syncs and closes. It can be called more than once. */
  stop(): Promise<void> {
    return this.#shutdown.run();
  }
}

/** Subscribes before the replicas do, so that they see the new settings. */
function followBrokerSettings(metadata: ClusterMetadata, config: LiveConfig, nodeId: number): void {
  const update = (): void => config.update(metadata.image.brokerConfigs(null), metadata.image.brokerConfigs(nodeId));
  update();
  metadata.subscribe((delta) => {
    if (delta.brokerConfigs) update();
  });
}
