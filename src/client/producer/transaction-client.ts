import { entryOf } from "../../base/maps.ts";
import type { Api } from "../../protocol/api.ts";
import { Errors } from "../../protocol/errors.ts";
import { AddOffsetsToTxn } from "../../protocol/messages/add-offsets-to-txn.ts";
import { AddPartitionsToTxn } from "../../protocol/messages/add-partitions-to-txn.ts";
import { EndTxn } from "../../protocol/messages/end-txn.ts";
import { InitProducerId } from "../../protocol/messages/init-producer-id.ts";
import { TxnOffsetCommit } from "../../protocol/messages/txn-offset-commit.ts";
import type { Read, Shape, Written } from "../../protocol/schema.ts";
import type { Cluster } from "../cluster.ts";
import { committedOffsetOf } from "../committed-offset.ts";
import type { Connection } from "../connection.ts";
import type { GroupProgress } from "../consumer/types.ts";
import type { CoordinatorKind } from "../coordinators.ts";
import { check } from "../errors.ts";
import type { ConnectionPool } from "../pool.ts";
import type { Claim } from "./batch.ts";
import { type Lane, NO_CLAIM } from "./lane.ts";

/** A request's version tells the broker which protocol its transaction follows (KIP-890). */
const VERSIONS = {
  1: { produce: 11, endTxn: [0, 4], offsetCommit: [3, 4] },
  2: { produce: Infinity, endTxn: [5, 5], offsetCommit: [5, 5] },
} as const;
/** From here on a producer can ask for a new epoch without fencing its successor (KIP-360). */
const FIRST_INIT_WITH_CLAIM = 3;
const LAST_CLIENT_ADD_PARTITIONS = 3;

/** The requests of one transactional id. Each is retried for the client's `retryTimeoutMs`. */
export class TransactionClient {
  readonly id: string;
  /** Undefined before the first `init`. */
  claim: Claim | undefined;
  version: 1 | 2 = 1;
  readonly #cluster: Cluster;
  readonly #timeoutMs: number;
  readonly #connections: ConnectionPool;

  constructor(cluster: Cluster, id: string, timeoutMs: number) {
    this.#cluster = cluster;
    this.id = id;
    this.#timeoutMs = timeoutMs;
    this.#connections = cluster.openPool();
  }

  get maxProduceVersion(): number {
    return VERSIONS[this.version].produce;
  }

  /** The first fences earlier producers. A later one takes a new epoch, unless this producer is fenced itself. */
  init(signal?: AbortSignal): Promise<void> {
    return this.#ask("transaction", this.id, signal, async (connection) => {
      const body = { transactionalId: this.id, transactionTimeoutMs: this.#timeoutMs, ...(this.claim ?? NO_CLAIM) };
      const response = await this.#call(connection, InitProducerId, [FIRST_INIT_WITH_CLAIM], body);
      check(response.error, `Transactional id ${this.id} could not be taken`);
      if (signal?.aborted) return;
      this.claim = { producerId: response.producerId, producerEpoch: response.producerEpoch };
      this.version = connection.featureLevel("transaction.version") >= 2 ? 2 : 1;
    });
  }

  /** Version 1 only. */
  addPartitions(lanes: readonly Lane[], signal: AbortSignal): Promise<void> {
    const byTopic = new Map<string, number[]>();
    for (const { topic, partition } of lanes) entryOf(byTopic, topic.name, () => []).push(partition);
    const body = {
      v3AndBelowTransactionalId: this.id,
      v3AndBelowProducerId: this.claim!.producerId,
      v3AndBelowProducerEpoch: this.claim!.producerEpoch,
      v3AndBelowTopics: Array.from(byTopic, ([name, partitions]) => ({ name, partitions })),
    };
    return this.#ask("transaction", this.id, signal, async (connection) => {
      const response = await this.#call(connection, AddPartitionsToTxn, [0, LAST_CLIENT_ADD_PARTITIONS], body);
      for (const { name, resultsByPartition } of response.resultsByTopicV3AndBelow) {
        for (const { partitionIndex, partitionError: error } of resultsByPartition) {
          // This one is always beside another, which says why.
          if (error === Errors.OPERATION_NOT_ATTEMPTED) continue;
          check(error, `Partition ${name}-${partitionIndex} could not join the transaction`);
        }
      }
    });
  }

  async commitOffsets(progress: GroupProgress, signal: AbortSignal): Promise<void> {
    const { group: groupId } = progress;
    const common = { transactionalId: this.id, groupId, ...this.claim! };
    const failed = `The offsets of group ${groupId} could not join the transaction`;
    const byTopic = new Map<string, GroupProgress["offsets"][number][]>();
    for (const each of progress.offsets) entryOf(byTopic, each.topic, () => []).push(each);
    const body = {
      ...common,
      generationIdOrMemberEpoch: progress.generation,
      memberId: progress.memberId,
      groupInstanceId: progress.instanceId,
      topics: Array.from(byTopic, ([name, offsets]) => ({
        name,
        partitions: offsets.map(committedOffsetOf),
      })),
    };
    if (this.version === 1) {
      await this.#ask("transaction", this.id, signal, async (connection) => {
        check((await this.#call(connection, AddOffsetsToTxn, [], common)).error, failed);
      });
    }
    await this.#ask("group", groupId, signal, async (connection) => {
      const { topics } = await this.#call(connection, TxnOffsetCommit, VERSIONS[this.version].offsetCommit, body);
      for (const { error } of topics.flatMap(({ partitions }) => partitions)) check(error, failed);
    });
  }

  /** `onDoubt` is called for each attempt that may have taken effect without our hearing of it. */
  end(committed: boolean, onDoubt = (): void => {}): Promise<void> {
    const body = { transactionalId: this.id, ...this.claim!, committed };
    return this.#ask("transaction", this.id, undefined, async (connection) => {
      const answer = this.#call(connection, EndTxn, VERSIONS[this.version].endTxn, body);
      answer.catch(onDoubt);
      const { error, producerId, producerEpoch } = await answer;
      if (UNSETTLED.has(error)) onDoubt();
      check(error, `The transaction could not be ${committed ? "committed" : "aborted"}`);
      if (producerId >= 0) this.claim = { producerId, producerEpoch };
    });
  }

  close(): void {
    this.#connections.close();
  }

  #ask(
    kind: CoordinatorKind,
    key: string,
    signal: AbortSignal | undefined,
    use: (to: Connection) => Promise<void>,
  ): Promise<void> {
    return this.#cluster.retry(() => this.#cluster.coordinators.with(kind, key, use, this.#connections), { signal });
  }

  async #call<Q extends Shape, R extends Shape>(
    connection: Connection,
    api: Api<Q, R>,
    [atLeast, atMost]: readonly number[],
    body: Written<Q>,
  ): Promise<Read<R>> {
    const version = connection.requireVersion(api, atLeast, atMost);
    return connection.call(api, body, { version, timeoutMs: this.#cluster.settings.requestTimeoutMs });
  }
}

/** What a coordinator answers when it could not finish writing a decision, which may yet stand. */
const UNSETTLED: ReadonlySet<number> = new Set([
  Errors.COORDINATOR_NOT_AVAILABLE,
  Errors.NOT_COORDINATOR,
  Errors.REQUEST_TIMED_OUT,
  Errors.UNKNOWN_SERVER_ERROR,
]);
