import type { LeaseId } from "../base/key-value.ts";
import { silentLogger } from "../base/logger.ts";
import { Broker } from "../broker/broker.ts";
import type { StaticConfig } from "../config/static-config.ts";
import { realHost } from "../host/host.ts";
import type { MemoryKeyValues, MemoryLink } from "../metadata/shared/memory-key-values.ts";
import type { Switchboard } from "./switchboard.ts";

interface Start {
  readonly broker: Broker;
  /** Closes its way to the store, after which it can tell nobody anything. */
  readonly cutOff: AbortController;
  readonly leases: readonly LeaseId[];
}

/** One broker of a cluster that runs in this process, over all its starts. Calls take effect in order. */
export class ClusterNode {
  readonly nodeId: number;
  bootstrap = "";
  readonly #configFor: (port: number) => StaticConfig;
  readonly #store: MemoryKeyValues;
  readonly #switchboard: Switchboard;
  #port = 0;
  #link: MemoryLink | undefined;
  #running: Start | undefined;
  #idle: Promise<unknown> = Promise.resolve();

  constructor(
    nodeId: number,
    configFor: (port: number) => StaticConfig,
    store: MemoryKeyValues,
    switchboard: Switchboard,
  ) {
    this.nodeId = nodeId;
    this.#configFor = configFor;
    this.#store = store;
    this.#switchboard = switchboard;
  }

  /** Stops it cleanly first, if it runs. It keeps its port. */
  restart(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#stop();
      await this.#start();
    });
  }

  /** To the others it is a crash, except that its lease ends at once. */
  kill(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#running === undefined) return;
      const { cutOff, leases } = this.#running;
      this.#switchboard.unplug(this.nodeId);
      cutOff.abort();
      const link = this.#store.connect();
      await Promise.all([this.#stop(), ...leases.map((lease) => link.revoke(lease))]);
    });
  }

  stop(): Promise<void> {
    return this.#inTurn(() => this.#stop());
  }

  async catchUp(): Promise<void> {
    await this.#running?.broker.catchUp();
  }

  /** Call when the switchboard has isolated it, or healed. */
  followSwitchboard(): void {
    if (this.#link !== undefined) this.#link.isCutOff = this.#switchboard.isIsolated(this.nodeId);
  }

  #inTurn(task: () => Promise<void>): Promise<void> {
    const done = this.#idle.then(task);
    this.#idle = Promise.allSettled([done]);
    return done;
  }

  async #start(): Promise<void> {
    const real = realHost(silentLogger);
    const link = this.#store.connect();
    const leases: LeaseId[] = [];
    const grant = link.grant.bind(link);
    link.grant = async (durationMs) => (leases[leases.length] = await grant(durationMs));
    this.#link = link;
    const network = this.#switchboard.plugIn(this.nodeId, real.network);
    const cutOff = new AbortController();
    const host = { ...real, network, openKeyValues: async () => link };
    const broker = await Broker.start(host, this.#configFor(this.#port), undefined, undefined, cutOff.signal);
    this.#running = { broker, cutOff, leases };
    this.#port = broker.endpoints[0]!.port;
    this.bootstrap = broker.bootstrap;
  }

  async #stop(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    await running?.broker.stop();
  }
}
