import { every, type Timer } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import type { Uuid } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import { moveBrokers } from "../metadata/broker-states.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import type { MetadataDelta, MetadataImage } from "../metadata/image.ts";
import { PartitionChanges } from "../metadata/partition-changes.ts";
import type { BrokerImage, Decision } from "../metadata/records.ts";
import { lapsedBrokers } from "../metadata/standing.ts";
import { StoreError } from "../metadata/store.ts";
import type { Tally } from "../metadata/tally.ts";

const RETRY_MS = 1000;

export interface ControllerWorld {
  readonly host: Pick<Host, "clock" | "logger">;
  readonly config: LiveConfig;
  readonly metadata: ClusterMetadata;
  readonly nodeId: number;
}

/** What is to be looked at: some topics, or all. */
interface Agenda {
  readonly topicIds: Set<Uuid>;
  allTopics: boolean;
  preferredLeaders: boolean;
}

/**
 * Makes the changes that no broker makes for itself, while this broker is the controller. It keeps no state that a
 * successor would need, and every append is conditional, so two that act at once do no harm.
 */
export class Controller {
  readonly #world: ControllerWorld;
  readonly #rebalancing: Timer | undefined;
  #agenda: Agenda | undefined;
  #retry: Timer | undefined;
  #isInOffice = false;
  #isWorking = false;
  #isClosed = false;

  constructor(world: ControllerWorld) {
    this.#world = world;
    const { host, config, metadata } = world;
    metadata.subscribe((delta) => this.#notice(delta));
    metadata.leases.subscribe(() => this.#notice());
    if (config.broker["auto.leader.rebalance.enable"]) {
      this.#rebalancing = every(host.clock, config.broker["leader.imbalance.check.interval.seconds"] * 1000, () => {
        if (this.#isInOffice) this.#plan().preferredLeaders = true;
      });
    }
    this.#notice();
  }

  close(): void {
    this.#isClosed = true;
    this.#isInOffice = false;
    this.#rebalancing?.cancel();
    this.#retry?.cancel();
  }

  #notice(delta?: MetadataDelta): void {
    const { host, metadata, nodeId } = this.#world;
    const wasInOffice = this.#isInOffice;
    this.#isInOffice = !this.#isClosed && metadata.controllerId === nodeId && metadata.leases.isHeld;
    if (!this.#isInOffice) return;
    if (!wasInOffice) host.logger.info("This broker is the controller.");
    const agenda = this.#plan();
    agenda.allTopics ||= !wasInOffice || delta?.brokerConfigs === true;
    for (const id of delta?.topicIds ?? []) agenda.topicIds.add(id);
  }

  /** The agenda of the next round, which begins once the caller has returned. */
  #plan(): Agenda {
    if (!this.#isWorking) {
      this.#isWorking = true;
      void Promise.resolve().then(() => this.#work());
    }
    return (this.#agenda ??= { topicIds: new Set(), allTopics: false, preferredLeaders: false });
  }

  async #work(): Promise<void> {
    const { host, metadata } = this.#world;
    try {
      for (let agenda = this.#agenda; agenda !== undefined; agenda = this.#agenda) {
        this.#agenda = undefined;
        const { tally, fenced } = await metadata.change((image) => this.#decide(image, agenda));
        if (fenced.length === 0) tally.report(host.logger);
        else tally.report(host.logger, describeFencing(fenced), "warn");
      }
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      if (this.#isClosed) return;
      host.logger.warn(`The controller cannot store its changes, and will try again: ${messageOf(error)}`);
      this.#retry?.cancel();
      this.#retry = host.clock.after(RETRY_MS, () => (this.#plan().allTopics = true));
    } finally {
      this.#isWorking = false;
    }
  }

  #decide(image: MetadataImage, agenda: Agenda): Decision<{ tally: Tally; fenced: readonly BrokerImage[] }> {
    const { holders, mayFence } = this.#world.metadata.leases;
    const fenced = this.#isInOffice && mayFence ? lapsedBrokers(image, holders) : [];
    const { records, result: tally } =
      fenced.length > 0 ? moveBrokers(image, this.#world.config, fenced, "fenced") : this.#tend(image, agenda);
    return { records, result: { tally, fenced } };
  }

  /** Elects where a change of settings or of a placement has made that possible. */
  #tend(image: MetadataImage, { topicIds, allTopics, preferredLeaders }: Agenda): Decision<Tally> {
    const changes = new PartitionChanges(image, this.#world.config);
    if (!this.#isInOffice) return changes.decision();
    const ids = allTopics || preferredLeaders ? image.topicsById.keys() : topicIds;
    const topics = [...ids].flatMap((id) => image.topicsById.get(id) ?? []);
    return changes.sweep(topics, ({ replicas }) => (preferredLeaders ? { leader: replicas[0]! } : {})).decision();
  }
}

export function describeFencing(brokers: readonly BrokerImage[]): string {
  const ids = brokers.map(({ nodeId }) => nodeId).join(", ");
  return brokers.length === 1
    ? `Broker ${ids} is fenced, as its lease has ended.`
    : `Brokers ${ids} are fenced, as their leases have ended.`;
}
