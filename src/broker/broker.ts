import { routesFor } from "../api/routes.ts";
import { every } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import { Turn } from "../base/turn.ts";
import type { NamedAddress } from "../config/listener-syntax.ts";
import { LiveConfig } from "../config/live-config.ts";
import type { StaticConfig } from "../config/static-config.ts";
import { Member } from "../controller/member.ts";
import type { Inside } from "../http/status.ts";
import { asStartError, type DataDirectory } from "../log/directory/data-directory.ts";
import { RecoveryProgress } from "../log/recovery/recovery-progress.ts";
import { drawingOn, Reserve } from "../log/directory/reserve.ts";
import { newPools } from "../log/storage.ts";
import type { Stores } from "../log/stores.ts";
import { TUNING, type Tuning } from "../log/tuning.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import { Replicas } from "../replication/replicas.ts";
import { Authorizer } from "../security/acl/authorizer.ts";
import { NO_AUTHENTICATOR } from "../security/sasl/identity.ts";
import { Tiering } from "../tiering/tiering.ts";
import { Server } from "../transport/server.ts";
import { pathsOf } from "./directories.ts";
import { bindListeners, checkAddressesAreOwn, localAddress, startTls } from "./listeners.ts";
import { openMembership } from "./membership.ts";
import { startServices } from "./services.ts";
import { Shutdown } from "./shutdown.ts";

const RECOVERY_REPORT_MS = 5000;

/** Wires the parts of a broker together, on whatever host it is given. */
export class Broker {
  readonly endpoints: readonly NamedAddress[];
  readonly bootstrap: string;
  /** Resolves if the broker can no longer serve. */
  readonly failure: Promise<Error>;
  readonly inside: Inside;
  readonly #isServing: () => boolean;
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
      const { directories, home, metadata, isRejoining, outdated } = await openMembership(
        host,
        given,
        shutdown,
        giveUp,
      );
      shutdown.add(() => reserves.forEach((reserve) => reserve.stopGrowing()));
      followBrokerSettings(metadata, config, nodeId);
      const tls = await startTls(host, config, metadata.isShared);
      shutdown.add(() => tls?.close());
      const stores = directories.openStores({ host, turn, config, tuning, pools: newPools(host, config) }, reserves);
      const world = { host, turn, nodeId, config, metadata };
      const tiering = await Tiering.open({ ...world, tuning });
      shutdown.add(() => tiering.close());
      const member = new Member(world);
      const replicas = new Replicas({ ...world, stores, tier: tiering, brokerEpoch: () => member.brokerEpoch });
      shutdown.add(() => member.close());
      shutdown.add(() => replicas.close().then(() => member.leave()));
      shutdown.add(() => replicas.moves.close());

      const server = new Server(host, turn, config);
      shutdown.add(() => server.close());
      const sasl = given.sasl && (await import("./authentication.ts"));
      const authenticator = (await sasl?.guardListeners(world, server)) ?? NO_AUTHENTICATOR;
      const listeners = await bindListeners(server, given, config);
      const endpoints = listeners.map((listener) => listener.advertised);
      checkAddressesAreOwn(metadata, nodeId, endpoints);
      await member.register({
        clusterId: home.identity.clusterId,
        nodeId,
        directories: directories.images,
        rack: given.broker["broker.rack"],
        endpoints,
        isOutdated: outdated !== undefined,
      });
      await outdated?.clear();
      await sasl?.prepareScram(world);
      const reports = every(host.clock, RECOVERY_REPORT_MS, () =>
        host.logger.info(`Recovering: ${progress.describe() ?? "clearing up"}.`),
      );
      await replicas.start(progress, directories, isRejoining).finally(() => reports.cancel());
      const failure = Promise.race([stores.failure, member.failure, storeFailure(metadata, stores, home)]);
      await member.serve();
      const authorizer = new Authorizer(host, config.broker, metadata.image.acls);
      const services = startServices(
        { ...world, authenticator, authorizer, tls, member, replicas, server, tiering },
        shutdown,
      );
      server.throttler = services.quotas;
      server.serve(routesFor(services));
      shutdown.add(() => member.handOver());
      const isServing = (): boolean =>
        metadata.image.brokers.get(nodeId)?.state === "serving" && stores.online().length > 0 && !replicas.isIsolated;
      return new Broker(listeners, failure, isServing, { services, attach: server.attach }, shutdown);
    } catch (error) {
      await Promise.allSettled([shutdown.run()]);
      throw asStartError(given.dataDirs.join(", "), error);
    }
  }

  private constructor(
    endpoints: readonly NamedAddress[],
    failure: Promise<Error>,
    isServing: () => boolean,
    inside: Inside,
    shutdown: Shutdown,
  ) {
    this.endpoints = endpoints;
    this.bootstrap = localAddress(endpoints[0]!);
    this.failure = failure;
    this.#isServing = isServing;
    this.inside = inside;
    this.#shutdown = shutdown;
  }

  get ready(): boolean {
    return !this.#shutdown.hasBegun && this.#isServing();
  }

  /** Resolves once it knows of every change that any broker had made to the metadata, or gives up on the store. */
  async catchUp(): Promise<void> {
    await this.inside.services.metadata.catchUp();
  }

  /** Answers what is under way, syncs and closes. It can be called more than once. */
  stop(): Promise<void> {
    return this.#shutdown.run();
  }
}

/** A lone broker can go on without changing its metadata, but a failed sync takes the directory that has it offline. */
async function storeFailure(metadata: ClusterMetadata, stores: Stores, home: DataDirectory): Promise<Error> {
  const cause = await metadata.failure;
  if (metadata.isShared) return new Error(messageOf(cause), { cause });
  stores.byId(home.identity.directoryId)?.health.goOffline(cause);
  return stores.failure;
}

/** Subscribes before the replicas do, so that they see the new settings. */
function followBrokerSettings(metadata: ClusterMetadata, config: LiveConfig, nodeId: number): void {
  const update = (): void => config.update(metadata.image.brokerConfigs(null), metadata.image.brokerConfigs(nodeId));
  update();
  metadata.subscribe((delta) => {
    if (delta.brokerConfigs) update();
  });
}
