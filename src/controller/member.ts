import { messageOf, StartError } from "../base/errors.ts";
import { moveBrokers } from "../metadata/broker-states.ts";
import type { MetadataImage } from "../metadata/image.ts";
import type { BrokerImage, BrokerState, Decision } from "../metadata/records.ts";
import { registerBroker, type Registration } from "../metadata/registration.ts";
import { isUp, lapsedBrokers } from "../metadata/standing.ts";
import { StoreError } from "../metadata/store.ts";
import type { Tally } from "../metadata/tally.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { Conditions } from "./conditions.ts";
import { Controller, type ControllerWorld, describeFencing } from "./controller.ts";

/** How long each step of a stop waits for a shared store. */
const STOP_STEP_MS = 3000;
/** etcd ends a lease a little after its time, and then has to tell us. */
const LEASE_SLACK_MS = 1500;

type Admission = { brokerEpoch: number; tally: Tally; fenced: readonly BrokerImage[] } | Refusal;

type Step = Exclude<BrokerState, "starting" | "fenced">;

/** The states from which a broker takes each step. */
const ORIGINS: Record<Step, readonly BrokerState[]> = {
  serving: ["starting", "fenced"],
  stopping: ["serving"],
  stopped: ["serving", "stopping", "fenced"],
};

/** Takes this broker through its life in the cluster, of which it may be the only member. */
export class Member {
  /** Resolves if a later start has taken this broker's node id, or it was removed. */
  readonly failure: Promise<Error>;
  readonly #world: ControllerWorld;
  readonly #conditions: Conditions;
  #fail!: (error: Error) => void;
  #brokerEpoch = -1;
  #controller: Controller | undefined;
  /** From `serve` until the stop begins. */
  #wantsToServe = false;
  #isReturning = false;

  constructor(world: ControllerWorld) {
    this.#world = world;
    this.#conditions = new Conditions(world.host.clock);
    this.failure = new Promise((resolve) => (this.#fail = resolve));
    world.metadata.subscribe(() => this.#review());
    world.metadata.leases.subscribe(() => this.#review());
  }

  /** -1 until it has registered. */
  get brokerEpoch(): number {
    return this.#brokerEpoch;
  }

  /** Takes a new epoch, out of every leadership and ISR. Throws `StartError` if the cluster will not have this broker. */
  async register(registration: Registration): Promise<void> {
    const { host, config, metadata, nodeId } = this.#world;
    const isLeased = (): boolean => metadata.leases.holders.some((holder) => holder.nodeId === nodeId);
    const leaseMs = config.broker["broker.session.timeout.ms"] + LEASE_SLACK_MS;
    const decide = (image: MetadataImage): Decision<Admission> => {
      const fenced = metadata.leases.mayFence ? this.#fellowCasualties() : [];
      const { records, result } = registerBroker(image, config, registration, isLeased(), fenced);
      return { records, result: result instanceof Refusal ? result : { ...result, fenced } };
    };
    await this.until(() => this.#fellowCasualties().length === 0 || metadata.leases.mayFence, leaseMs);
    let result = await metadata.change(decide);
    if (result instanceof Refusal && result.error === Errors.DUPLICATE_BROKER_REGISTRATION) {
      host.logger.info(`Another broker has a lease for node.id ${nodeId}; waiting to see if it ends.`);
      await this.until(() => !isLeased(), leaseMs);
      result = await metadata.change(decide);
    }
    if (result instanceof Refusal) {
      const isTaken = result.error === Errors.DUPLICATE_BROKER_REGISTRATION;
      throw new StartError(isTaken ? "INVALID_CONFIG" : "DATA_DIR_UNUSABLE", result.errorMessage!);
    }
    this.#brokerEpoch = result.brokerEpoch;
    const fencing = result.fenced.length > 0 ? ` ${describeFencing(result.fenced)}` : "";
    this.#report(result.tally, `Joined the cluster.${fencing}`);
    this.#review();
  }

  /** Call once the logs are recovered. Takes the lease, and the partitions that have waited for this broker. */
  async serve(): Promise<void> {
    const { metadata, nodeId } = this.#world;
    const usurped = this.failure.then((error) => Promise.reject(new StartError("INVALID_CONFIG", error.message)));
    await Promise.race([usurped, metadata.leases.hold(nodeId, this.#brokerEpoch)]);
    this.#wantsToServe = true;
    await Promise.race([usurped, this.#becomeServing("This broker serves.")]);
    // A lone broker has nobody to fence, and no choice of leaders.
    if (metadata.isShared && this.#wantsToServe) this.#controller = new Controller(this.#world);
  }

  /** Passes on each leadership that a replica in sync can take, and leaves the ISRs of the others. */
  async handOver(): Promise<void> {
    this.#wantsToServe = false;
    this.#conditions.close();
    if (this.#world.metadata.isShared) await this.#tryStep("stopping", "This broker is handing its partitions over.");
  }

  /** Call once the logs are closed and synced, which the next start then relies on. */
  async leave(): Promise<void> {
    this.close();
    await this.#tryStep("stopped", "This broker has left the cluster.");
    await this.#world.metadata.leases.release();
  }

  /** Ends its duties, and tells nobody. */
  close(): void {
    this.#wantsToServe = false;
    this.#controller?.close();
    this.#conditions.close();
  }

  /** Resolves once the metadata or the leases meet the condition, the time has passed, or the broker stops. */
  until(condition: () => boolean, timeoutMs: number): Promise<void> {
    return this.#conditions.until(condition, timeoutMs);
  }

  /**
   * The others that went down with this broker's last start, when nobody was left to fence them. Were it to leave the ISRs
   * before they do, it would not be eligible, although it has every committed record.
   */
  #fellowCasualties(): BrokerImage[] {
    const { metadata, nodeId } = this.#world;
    if (!isUp(metadata.image.brokers.get(nodeId))) return [];
    return lapsedBrokers(metadata.image, metadata.leases.holders).filter((broker) => broker.nodeId !== nodeId);
  }

  #review(): void {
    this.#conditions.check();
    if (this.#brokerEpoch < 0) return;
    const { metadata, nodeId } = this.#world;
    const self = metadata.image.brokers.get(nodeId);
    if (self?.epoch !== this.#brokerEpoch) {
      this.close();
      const what = self === undefined ? "was removed from the cluster" : "was started again elsewhere";
      this.#fail(new Error(`Broker ${nodeId} ${what}, so this one cannot go on.`));
    } else if (self.state === "fenced" && this.#wantsToServe && !this.#isReturning && this.#hasLease) {
      void this.#returnToService();
    }
  }

  get #hasLease(): boolean {
    const { metadata, nodeId } = this.#world;
    const { isHeld, holders } = metadata.leases;
    return isHeld && holders.some((holder) => holder.nodeId === nodeId && holder.brokerEpoch === this.#brokerEpoch);
  }

  async #returnToService(): Promise<void> {
    try {
      await this.#becomeServing("This broker was fenced, and serves again now that it has a lease.");
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      // The next change of the metadata or the leases brings another try.
      this.#isReturning = false;
      if (this.#wantsToServe) this.#world.host.logger.warn(`This broker stays fenced: ${messageOf(error)}`);
    }
  }

  async #becomeServing(news: string): Promise<void> {
    this.#isReturning = true;
    this.#report(await this.#world.metadata.change((image) => this.#decideStep(image, "serving")), news);
    this.#isReturning = false;
    this.#review();
  }

  async #tryStep(step: Step, news: string): Promise<void> {
    if (this.#brokerEpoch < 0) return;
    const { host, metadata } = this.#world;
    const result = await metadata.tryChange((image) => this.#decideStep(image, step), STOP_STEP_MS);
    if (result instanceof Refusal) host.logger.warn(`This broker is not marked as ${step}. ${result.errorMessage}`);
    else this.#report(result, news);
  }

  /** The result is undefined where the step has been overtaken. */
  #decideStep(image: MetadataImage, step: Step): Decision<Tally | undefined> {
    const { config, nodeId } = this.#world;
    const self = image.brokers.get(nodeId);
    const isWanted = step !== "serving" || this.#wantsToServe;
    return isWanted && self?.epoch === this.#brokerEpoch && ORIGINS[step].includes(self.state)
      ? moveBrokers(image, config, [self], step)
      : { records: [], result: undefined };
  }

  /** A lone broker's elections are no news. */
  #report(tally: Tally | undefined, news: string): void {
    if (this.#world.metadata.isShared) tally?.report(this.#world.host.logger, news);
  }
}
