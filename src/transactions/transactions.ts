import { INT32_MAX } from "../base/bytes.ts";
import type { LiveConfig } from "../config/live-config.ts";
import { Coordinator, type CoordinatorWorld } from "../coordination/coordinator.ts";
import type { CoordinatorKind } from "../coordination/machine.ts";
import type { ProducerIds } from "../metadata/producer-ids.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { Partition } from "../replication/partition.ts";
import { Gate } from "./gate.ts";
import { type Ending, type MachineWorld, TransactionMachine, type Transition } from "./machine.ts";
import { sendMarkers } from "./marker-sending.ts";
import { COMMIT_TIMEOUT_MS, writeMarkers } from "./marker-writing.ts";
import { type PartitionSet, partitionSetOf } from "./partition-set.ts";
import { type Addition, type AdditionResults, type Peers, resultsOf } from "./peers.ts";
import { decodeRecord, encodeRecord, STATE_TOPIC, type StateRecord } from "./records.ts";
import type { Claim, TransactionVersion } from "./state.ts";
import {
  addPartitions,
  checkWriter,
  endTransaction,
  initProducer,
  NEEDS_PRODUCER_ID,
  type Step,
} from "./transitions.ts";
import { Waiting } from "./waiting.ts";

/** How long a request waits for the last transaction's markers before its client is told to try again. */
const MAX_WAIT_MS = 1000;
/** Unset, the topic's minimum follows its replicas, so that one of two brokers can go on alone. */
const MIN_ISR = "transaction.state.log.min.isr";

const FINAL_ERRORS = new Set<ErrorCode>([
  Errors.INVALID_PRODUCER_ID_MAPPING,
  Errors.PRODUCER_FENCED,
  Errors.INVALID_TXN_STATE,
]);

export interface TransactionWorld extends CoordinatorWorld {
  readonly nodeId: number;
  readonly producerIds: ProducerIds;
}

/** This broker's part in transactions: it coordinates some, and guards the partitions that it leads. */
export class Transactions {
  readonly coordinator: Coordinator<StateRecord, TransactionMachine>;
  readonly gate: Gate;
  readonly #world: TransactionWorld;
  readonly #peers: Peers;
  readonly #waiting: Waiting;
  #hasWarnedOfLimit = false;

  constructor(world: TransactionWorld, others: Peers) {
    this.#world = world;
    this.#waiting = new Waiting(world.host.clock);
    this.#peers = {
      writeTxnMarkers: (brokerId, request) =>
        brokerId === world.nodeId ? writeMarkers(request, world) : others.writeTxnMarkers(brokerId, request),
      addPartitionsToTxn: (brokerId, addition) =>
        brokerId === world.nodeId ? this.addOrVerify(addition, 2) : others.addPartitionsToTxn(brokerId, addition),
    };
    this.gate = new Gate(world, this.#peers);
    this.coordinator = new Coordinator(
      world,
      coordinatorKind(world.config, {
        settings: () => world.config.broker,
        usage: { idCount: 0 },
        sendMarkers: (ending, machine) => void this.#sendMarkers(ending, machine),
      }),
    );
  }

  async initProducer(claim: Claim, timeoutMs: number): Promise<Step> {
    const { config, host } = this.#world;
    if (timeoutMs <= 0 || timeoutMs > config.broker["transaction.max.timeout.ms"]) {
      return { error: Errors.INVALID_TRANSACTION_TIMEOUT };
    }
    const step = await this.#change(claim, (state, occasion) => initProducer(state, claim, timeoutMs, occasion));
    if (step.error === Errors.THROTTLING_QUOTA_EXCEEDED && !this.#hasWarnedOfLimit) {
      this.#hasWarnedOfLimit = true;
      host.logger.warn("New transactional ids are refused until others expire (max.transactional.ids).");
    }
    return step;
  }

  addPartitions(claim: Claim, partitions: PartitionSet, version: TransactionVersion): Promise<Step> {
    return this.#change(claim, (state, occasion) => addPartitions(state, claim, partitions, version, occasion));
  }

  /** If one partition does not exist, none is added. */
  async addOrVerify(addition: Addition, version: TransactionVersion): Promise<AdditionResults> {
    const { topics } = addition;
    const results = (errorOf: (name: string, index: number) => ErrorCode): AdditionResults =>
      resultsOf(topics, errorOf);
    const { topicsByName } = this.#world.metadata.image;
    const exists = (name: string, index: number): boolean => topicsByName.get(name)?.partitions[index] !== undefined;
    if (!topics.every(({ name, partitions: indexes }) => indexes.every((index) => exists(name, index)))) {
      return results((name, index) =>
        exists(name, index) ? Errors.OPERATION_NOT_ATTEMPTED : Errors.UNKNOWN_TOPIC_OR_PARTITION,
      );
    }
    if (!addition.verifyOnly) {
      const { error } = await this.addPartitions(addition, partitionSetOf(topics), version);
      return results(() => error);
    }
    let added: PartitionSet | undefined;
    const { error } = await this.#change(addition, (state) => {
      added = state?.partitions;
      return checkWriter(state, addition);
    });
    return results((name, index) => error || (added?.get(name)?.has(index) ? error : Errors.TRANSACTION_ABORTABLE));
  }

  /** Resolves once the outcome is committed. The markers follow. */
  end(claim: Claim, committed: boolean, version: TransactionVersion): Promise<Step> {
    return this.#change(claim, (state, occasion) => endTransaction(state, claim, committed, version, occasion));
  }

  close(): void {
    this.coordinator.close();
    this.#waiting.wakeAll();
  }

  /** Decides again when the transition has what it lacked: a producer id, or the end of the last transaction. */
  #change({ transactionalId }: Claim, transition: Transition): Promise<Step> {
    const { host, producerIds } = this.#world;
    const deadlineMs = host.clock.elapsedMs() + MAX_WAIT_MS;
    return new Promise((resolve) => {
      const attempt = (unusedProducerId?: number): void => {
        const shard = this.coordinator.shardFor(transactionalId);
        if (shard === undefined) return resolve({ error: Errors.NOT_COORDINATOR });
        let isWaiting = false;
        shard.run(
          (machine) => {
            const decision = machine.decide(transactionalId, transition, unusedProducerId);
            if (decision.records === undefined && this.#needsProof(shard.partition, decision.result)) {
              return { records: [machine.restate(transactionalId)], result: decision.result };
            }
            if (decision.result.error !== Errors.CONCURRENT_TRANSACTIONS) return decision;
            const leftMs = deadlineMs - host.clock.elapsedMs();
            isWaiting = leftMs >= 1;
            if (isWaiting) this.#waiting.add(transactionalId, Math.ceil(leftMs), () => attempt(unusedProducerId));
            return decision;
          },
          (error, step) => {
            if (isWaiting) return;
            if (error !== Errors.NONE) return resolve({ error });
            if (step !== NEEDS_PRODUCER_ID) return resolve(step!);
            Promise.resolve(producerIds.next()).then(attempt, () => resolve(step));
          },
        );
      };
      if (transactionalId === "") resolve({ error: Errors.INVALID_REQUEST });
      else attempt();
    });
  }

  /**
   * A coordinator that has been replaced, and does not know yet, would answer from an old state. It can commit nothing,
   * so a write goes with each answer that ends a producer, and with every answer while there is no lease.
   */
  #needsProof({ followers }: Partition, { error }: Step): boolean {
    if (followers === undefined) return false;
    return FINAL_ERRORS.has(error) || (error === Errors.NONE && !this.#world.metadata.leases.isHeld);
  }

  async #sendMarkers(ending: Ending, sender: TransactionMachine): Promise<void> {
    const { transactionalId } = ending;
    const { metadata, host } = this.#world;
    const unwritten = await sendMarkers(ending, metadata.image, this.#peers, host.logger);
    // A machine that has been loaded since then sends the markers itself.
    void this.coordinator.run(transactionalId, (machine) =>
      machine === sender ? machine.markersWritten(transactionalId, unwritten) : { result: undefined },
    );
    // In the same tick, so that one sync serves the end of this transaction and the start of the next.
    if (unwritten.size === 0) this.#waiting.wake(transactionalId);
  }
}

function coordinatorKind(config: LiveConfig, world: MachineWorld): CoordinatorKind<StateRecord, TransactionMachine> {
  return {
    topic: STATE_TOPIC,
    topicShape() {
      const settings = world.settings();
      const configs = {
        "cleanup.policy": "compact",
        "compression.type": "uncompressed",
        ...(config.isSet(MIN_ISR) && { "min.insync.replicas": String(settings[MIN_ISR]) }),
        "segment.bytes": String(settings["transaction.state.log.segment.bytes"]),
        // Whatever the broker's defaults, an outcome must not be lost, nor refused for the size of its record.
        durability: "disk",
        "unclean.leader.election.enable": "false",
        "max.message.bytes": String(INT32_MAX),
      };
      return {
        partitions: settings["transaction.state.log.num.partitions"],
        replicationFactor: settings["transaction.state.log.replication.factor"],
        configs: new Map(Object.entries(configs)),
      };
    },
    commitTimeoutMs: () => COMMIT_TIMEOUT_MS,
    create: (context) => new TransactionMachine(context, world),
    isTombstone: ({ status }) => status === "Expired",
    encode: encodeRecord,
    decode: decodeRecord,
  };
}
