import { routesFor } from "../api/routes.ts";
import { every } from "../base/clock.ts";
import type { Host } from "../base/host.ts";
import { Turn } from "../base/turn.ts";
import type { NamedAddress } from "../config/listener-syntax.ts";
import { LiveConfig } from "../config/live-config.ts";
import type { StaticConfig } from "../config/static-config.ts";
import { Member } from "../controller/member.ts";
import { startGroups } from "../groups/groups.ts";
import { asStartError } from "../log/directory/data-directory.ts";
import { RecoveryProgress } from "../log/recovery/recovery-progress.ts";
import { drawingOn, Reserve } from "../log/directory/reserve.ts";
import { newPools } from "../log/storage.ts";
import type { Stores } from "../log/stores.ts";
import { TUNING, type Tuning } from "../log/tuning.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import { ProducerIds } from "../metadata/producer-ids.ts";
import { FetchSessions } from "../replication/fetch-sessions.ts";
import { Replicas } from "../replication/replicas.ts";
import { Transactions } from "../transactions/transactions.ts";
import { Server } from "../transport/server.ts";
import { Upkeep } from "../upkeep/upkeep.ts";
import { pathsOf } from "./directories.ts";
import { bindListeners, localAddress } from "./listeners.ts";
import { openMembership } from "./membership.ts";
import { Shutdown } from "./shutdown.ts";

const RECOVERY_REPORT_MS = 5000;

/** Wires the parts of a broker together, on whatever host it is given. */
export class Broker {
  readonly endpoints: readonly NamedAddress[];
  readonly bootstrap: string;
  /** Resolves if the broker can no longer serve. */
  readonly failure: Promise<Error>;
  readonly #stores: Stores;
  readonly #shutdown: Shutdown;

  /** Resolves once it serves. Throws `StartError`, with nothing left open. `giveUp` ends a wait for etcd, and must not come later. */
  static async start(
    bareHost: Host,
    given: StaticConfig,
    tuning: Tuning = TUNING,
    progress = new RecoveryProgress(),
    giveUp?: AbortSignal,
  ): Promise<Broker> {
    const reserves = pathsOf(given).map((path) => new Reserve(bareHost, path));
    const host = { ...bareHost, disk: drawingOn(reserves, bareHost.disk) };
    const shutdown = new Shutdown();
    try {
      for (const notice of given.notices) host.logger.warn(notice);
      shutdown.add(() => host.jobs.close());
      const nodeId = given.broker["node.id"];
      const config = new LiveConfig(given);
      const turn = new Turn(host.clock);
      const { directories, home, metadata } = await openMembership(host, given, shutdown, giveUp);
      shutdown.add(() => reserves.forEach((reserve) => reserve.stopGrowing()));
      followBrokerSettings(metadata, config, nodeId);
      const world = { host, turn, config, tuning, pools: newPools(host, config) };
      const stores = directories.openStores(world, reserves);
      const replicas = new Replicas(host, nodeId, config, metadata, stores);
      const member = new Member({ host, config, metadata, nodeId });
      shutdown.add(() => member.close());
      shutdown.add(() => replicas.close().then(() => member.leave()));
      shutdown.add(() => replicas.moves.close());

      const server = new Server(host, turn, () => config.broker);
      shutdown.add(() => server.close());
      const listeners = await bindListeners(server, given);
      const endpoints = listeners.map((listener) => listener.advertised);
      await member.register({
        clusterId: home.identity.clusterId,
        nodeId,
        directories: directories.images,
        rack: given.broker["broker.rack"],
        endpoints,
      });
      const reports = every(host.clock, RECOVERY_REPORT_MS, () =>
        host.logger.info(`Recovering: ${progress.describe() ?? "clearing up"}.`),
      );
      await replicas.start(progress, directories.abandoned).finally(() => reports.cancel());
      // A failed sync takes its directory offline, whichever file it was for.
      void metadata.failure.then((cause) => stores.byId(home.identity.directoryId)?.health.goOffline(cause));
      await member.serve();
      const upkeep = new Upkeep(host, config, metadata, replicas);
      shutdown.add(() => upkeep.close());

      const groups = startGroups({ host, config, metadata, replicas });
      shutdown.add(() => groups.close());
      const producerIds = new ProducerIds(metadata);
      const fetchSessions = new FetchSessions(host, given.broker["max.incremental.fetch.session.cache.slots"]);
      const transactions = new Transactions({ nodeId, host, config, metadata, replicas, producerIds });
      shutdown.add(() => transactions.close());
      server.serve(
        routesFor({
          nodeId,
          host,
          turn,
          config,
          metadata,
          member,
          producerIds,
          replicas,
          fetchSessions,
          groups,
          transactions,
        }),
      );
      shutdown.add(() => member.handOver());
      return new Broker(listeners, stores, shutdown);
    } catch (error) {
      await Promise.allSettled([shutdown.run()]);
      throw asStartError(given.dataDirs.join(", "), error);
    }
  }

  private constructor(endpoints: readonly NamedAddress[], stores: Stores, shutdown: Shutdown) {
    this.endpoints = endpoints;
    this.bootstrap = localAddress(endpoints[0]!);
    this.failure = stores.failure;
    this.#stores = stores;
    this.#shutdown = shutdown;
  }

  get ready(): boolean {
    return !this.#shutdown.hasBegun && this.#stores.online().length > 0;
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
