import type { MaybePromise } from "../base/maybe-promise.ts";
import { type CoordinatorWorld, partitionFor } from "../coordination/coordinator.ts";
import { type ErrorCode, Errors, Refusal } from "../protocol/errors.ts";
import { overtaking } from "../replication/first-batches.ts";
import type { Partition } from "../replication/partition.ts";
import { addPartition, listTopics } from "./partition-set.ts";
import { NOT_IN_TRANSACTION, Pass } from "./pass.ts";
import type { AdditionResults, Peers } from "./peers.ts";
import { STATE_TOPIC } from "./records.ts";
import type { Claim } from "./state.ts";

/** What the version of a writing request says of its client (KIP-890). */
interface Dialect {
  /** Whether a first write adds its partition. Otherwise the client must have added it. */
  readonly adds: boolean;
  readonly knowsAbortable: boolean;
  /** The error that makes the client try again, where the coordinator could not answer. */
  readonly retryError: ErrorCode;
}

/**
 * Lets a producer's records into a partition only within a transaction that its coordinator knows to be there. No
 * marker would ever follow any others, and readers of committed records would stop at them for good.
 */
export class Gate {
  readonly #world: CoordinatorWorld;
  readonly #peers: Peers;

  constructor(world: CoordinatorWorld, peers: Peers) {
    this.#world = world;
    this.#peers = peers;
  }

  /** For a Produce request of that version, with each partition's first sequence number. */
  enterRecords(claim: Claim, version: number, sequences: ReadonlyMap<Partition, number>): MaybePromise<Pass[]> {
    const dialect = { adds: version >= 12, knowsAbortable: version >= 11, retryError: Errors.NOT_ENOUGH_REPLICAS };
    const passes = Array.from(sequences.keys(), (partition) => new Pass(partition, claim));
    return (
      this.#consult(claim, passes, dialect)?.then(() => {
        if (dialect.adds) for (const pass of passes) requireFirst(pass, claim, sequences.get(pass.partition)!);
        return passes;
      }) ?? passes
    );
  }

  /** For a TxnOffsetCommit request of that version. */
  async enterOffsets(claim: Claim, version: number, partition: Partition): Promise<Pass> {
    const dialect = { adds: version >= 5, knowsAbortable: version >= 4, retryError: Errors.COORDINATOR_NOT_AVAILABLE };
    const pass = new Pass(partition, claim);
    await this.#consult(claim, [pass], dialect);
    return pass;
  }

  /** Only a transaction's first write to a partition needs the coordinator. */
  #consult(claim: Claim, passes: readonly Pass[], dialect: Dialect): Promise<void> | undefined {
    const asking = passes.filter((pass) => pass.needsCoordinator);
    if (asking.length === 0) return undefined;
    for (const pass of asking) pass.renew();
    if (!dialect.adds && !this.#world.config.broker["transaction.partition.verification.enable"]) return undefined;
    return this.#ask(claim, asking, !dialect.adds).then((errors) => {
      for (const pass of asking) {
        const { topic, partition } = pass.partition.log.id;
        pass.refusal = refusalFor(errors.get(topic)?.get(partition) ?? Errors.COORDINATOR_NOT_AVAILABLE, dialect);
      }
      // A marker that landed meanwhile may be the last transaction's or this one's. The coordinator knows which.
      return this.#consult(claim, asking, dialect);
    });
  }

  async #ask(claim: Claim, passes: readonly Pass[], verifyOnly: boolean): Promise<Map<string, Map<number, ErrorCode>>> {
    const { transactionalId, producerId, producerEpoch } = claim;
    const states = this.#world.metadata.image.topicsByName.get(STATE_TOPIC)?.partitions;
    const coordinatorId = states?.[partitionFor(transactionalId, states.length)]?.leader ?? -1;
    if (coordinatorId < 0) return new Map();
    const partitions = new Map<string, Set<number>>();
    for (const { partition } of passes) addPartition(partitions, partition.log.id.topic, partition.log.id.partition);
    const addition = { transactionalId, producerId, producerEpoch, verifyOnly, topics: listTopics(partitions) };
    const results = await this.#peers.addPartitionsToTxn(coordinatorId, addition).catch((): AdditionResults => []);
    return new Map(
      results.map(({ name, resultsByPartition }) => [
        name,
        new Map(resultsByPartition.map((it) => [it.partitionIndex, it.partitionError ?? Errors.NONE])),
      ]),
    );
  }
}

/** A client of this dialect begins each transaction at sequence number 0, which a log that does not know it cannot check. */
function requireFirst(pass: Pass, { producerId }: Claim, sequence: number): void {
  const isKnown = pass.partition.log.producers.get(producerId) !== undefined;
  if (!isKnown && sequence > 0) pass.refusal ??= overtaking(producerId, sequence, 0);
}

/** A coordinator's answer, in the terms that the writing client handles. */
function refusalFor(error: ErrorCode, { adds, knowsAbortable, retryError }: Dialect): Refusal | undefined {
  switch (error) {
    case Errors.NONE:
      return undefined;
    case Errors.PRODUCER_FENCED:
      return new Refusal(Errors.INVALID_PRODUCER_EPOCH, "The transactional id has moved on to another epoch.");
    case Errors.TRANSACTION_ABORTABLE:
      return knowsAbortable ? new Refusal(error, NOT_IN_TRANSACTION.errorMessage) : NOT_IN_TRANSACTION;
    case Errors.CONCURRENT_TRANSACTIONS:
      return new Refusal(adds ? error : retryError, "The producer's last transaction is still ending.");
    case Errors.NOT_COORDINATOR:
    case Errors.COORDINATOR_NOT_AVAILABLE:
    case Errors.COORDINATOR_LOAD_IN_PROGRESS:
    case Errors.OPERATION_NOT_ATTEMPTED:
      return new Refusal(retryError, "The transaction's coordinator could not be asked about this write.");
    default:
      return new Refusal(error);
  }
}
