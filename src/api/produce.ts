import { NO_BYTES } from "../base/bytes.ts";
import { yieldTurn } from "../base/clock.ts";
import { andThen, type MaybePromise } from "../base/maybe-promise.ts";
import { lookAheadAt } from "../log/look-ahead.ts";
import { isInternalTopic } from "../metadata/topic-names.ts";
import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors, Refusal } from "../protocol/errors.ts";
import { Produce } from "../protocol/messages/produce.ts";
import { admitBatch, BatchRefusal } from "../protocol/records/admit.ts";
import { BATCH_HEADER_BYTES, compressionOf, isTransactional } from "../protocol/records/batch.ts";
import type { Destination } from "../replication/first-batches.ts";
import type { Partition, Receipt } from "../replication/partition.ts";
import type { OffsetWaiter } from "../replication/waiters.ts";
import type { HostedTopic } from "../replication/hosted-topics.ts";
import type { Access } from "../security/acl/access.ts";
import type { Exchange } from "../transport/exchange.ts";
import { leaderHint, type LeaderHint, leadersNamed } from "./leader-hints.ts";
import type { Handler } from "./handler.ts";
import {
  enterTransaction,
  mayTransact,
  type ProduceRight,
  type TransactionCheck,
  WITHOUT_TRANSACTION,
} from "./produce-transaction.ts";
import type { Services } from "./services.ts";

type Request = RequestOf<typeof Produce>;
type Response = ResponseOf<typeof Produce>;

const FIRST_VERSION_WITH_IDS = 13;
const ACKS_ALL = -1;
/** A request's timeout is for the wait on other replicas. A lone Kafka never times out, and we only if the disk hangs. */
const MIN_TIMEOUT_MS = 30_000;
/** How many plain batches of one request are slow work. A compressed one is by itself, however small. */
const SLOW_BATCH_COUNT = 4096;
const LOOK_AHEAD_COUNT = 16;

export const produce: Handler<typeof Produce, ProduceRight> = {
  api: Produce,
  permission: { judges: ["write topic", "write transactional-id"] },
  overlaps: true,
  start: (request, services, exchange, access) => {
    const producing = new Producing(request, services, exchange, access);
    const { transactionalId } = request;
    return transactionalId === null ? producing.appendFrom(0, 0) : producing.appendInTransaction(transactionalId);
  },
};

function lookAhead({ partitions }: HostedTopic, wanted: readonly { index: number }[], from: number): void {
  for (let p = from; p < Math.min(wanted.length, from + LOOK_AHEAD_COUNT); p++) {
    const partition = partitions[wanted[p]!.index];
    if (partition !== undefined) lookAheadAt(partition.log);
  }
}

/** One partition's part of the response, which also waits for that partition. */
class Outcome implements OffsetWaiter, Receipt, Destination {
  readonly topic: Destination["topic"];
  readonly index: number;
  timeoutMs = MIN_TIMEOUT_MS;
  error: ErrorCode = Errors.NONE;
  errorMessage: string | null = null;
  recordErrors: BatchRefusal["recordErrors"] = NO_RECORD_ERRORS;
  baseOffset = -1;
  endOffset = -1;
  logAppendTimeMs = -1;
  logStartOffset = -1;
  currentLeader: LeaderHint | undefined = undefined;
  readonly #owner: Producing;

  constructor(owner: Producing, topic: Destination["topic"], index: number) {
    this.topic = topic;
    this.#owner = owner;
    this.index = index;
  }

  settle(error: ErrorCode): void {
    this.error = error;
    if (error !== Errors.NONE) this.baseOffset = this.logAppendTimeMs = -1;
    this.#owner.settled(error);
  }

  refuse(refusal: Refusal): void {
    this.errorMessage = refusal.errorMessage;
    if (refusal instanceof BatchRefusal) this.recordErrors = refusal.recordErrors;
    this.settle(refusal.error);
  }
}

const NO_RECORD_ERRORS: BatchRefusal["recordErrors"] = [];

/** One request, from its first append to its reply. */
class Producing {
  readonly #request: Request;
  readonly #services: Services;
  readonly #exchange: Exchange<Response>;
  readonly #access: Access<ProduceRight>;
  readonly #nowMs: number;
  readonly #responses: { name: string; topicId: string; partitionResponses: Outcome[] }[] = [];
  /** The outcomes still awaited, and one more until the last batch is appended. */
  #openCount = 1;
  #batchCount = 0;
  #lastError: ErrorCode = Errors.NONE;
  #checkTransaction: TransactionCheck = WITHOUT_TRANSACTION;
  /** What every partition is answered, if the request is refused as a whole. */
  #refusal: ErrorCode | undefined;

  constructor(request: Request, services: Services, exchange: Exchange<Response>, access: Access<ProduceRight>) {
    this.#access = access;
    this.#request = request;
    this.#services = services;
    this.#exchange = exchange;
    this.#nowMs = services.host.clock.nowMs();
  }

  appendInTransaction(transactionalId: string): MaybePromise<void> {
    if (!mayTransact(transactionalId, this.#request, this.#access)) {
      this.#refusal = Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
      return this.appendFrom(0, 0);
    }
    const entering = enterTransaction(
      transactionalId,
      this.#request,
      this.#services,
      this.#exchange.version,
      this.#access,
    );
    return andThen(entering, (check) => {
      this.#checkTransaction = check;
      return this.appendFrom(0, 0);
    });
  }

  /** Appends in request order. It returns a promise only when a batch is checked off the loop, or the turn is too long. */
  appendFrom(firstTopic: number, firstPartition: number): MaybePromise<void> {
    const { topicData } = this.#request;
    const { replicas } = this.#services;
    for (let t = firstTopic; t < topicData.length; t++) {
      const { name, topicId, partitionData } = topicData[t]!;
      const topic = replicas.topic(name, topicId);
      const refusal = this.#refusal ?? this.#checkTopic(topic, name);
      const response = (this.#responses[t] ??= { name, topicId, partitionResponses: [] });
      for (let p = t === firstTopic ? firstPartition : 0; p < partitionData.length; p++) {
        if (p % LOOK_AHEAD_COUNT === 0 && topic !== undefined && partitionData.length > 1)
          lookAhead(topic, partitionData, p);
        const { index } = partitionData[p]!;
        const records = partitionData[p]!.records ?? NO_BYTES;
        const outcome = new Outcome(this, response, index);
        response.partitionResponses.push(outcome);
        this.#openCount++;
        const partition = refusal ?? replicas.leader(topic, index);
        const checking = this.#admit(partition, records, outcome) ?? this.#giveWay(records);
        if (checking !== undefined) return checking.then(() => this.appendFrom(t, p + 1));
      }
    }
    // The request's windows on its frame must not outlive this turn.
    topicData.length = 0;
    this.settled(Errors.NONE);
  }

  settled(error: ErrorCode): void {
    if (error !== Errors.NONE) this.#lastError = error;
    if (--this.#openCount > 0) return;
    const exchange = this.#exchange;
    if (this.#request.acks !== 0) {
      const nodeEndpoints = this.#lastError === Errors.NONE ? undefined : this.#hintAtLeaders();
      exchange.respond({ responses: this.#responses, nodeEndpoints });
    } else if (this.#lastError === Errors.NONE) exchange.skipReply();
    // The only way to tell a producer that expects no reply to refresh its metadata.
    else exchange.hangUp(`its Produce request with acks=0 failed with error ${this.#lastError}`);
  }

  #checkTopic(topic: HostedTopic | undefined, name: string): ErrorCode | undefined {
    if (topic === undefined && this.#exchange.version >= FIRST_VERSION_WITH_IDS) return Errors.UNKNOWN_TOPIC_ID;
    return this.#access.may("write topic", topic?.image.name ?? name) ? undefined : Errors.TOPIC_AUTHORIZATION_FAILED;
  }

  #hintAtLeaders(): Response["nodeEndpoints"] {
    const { replicas, metadata } = this.#services;
    const outcomes = this.#responses.flatMap(({ name, topicId, partitionResponses }) => {
      const topic = replicas.topic(name, topicId)?.image;
      for (const outcome of partitionResponses) outcome.currentLeader = leaderHint(outcome.error, topic, outcome.index);
      return partitionResponses;
    });
    return leadersNamed(outcomes, metadata.image, this.#exchange.origin);
  }

  #giveWay(batch: Uint8Array): Promise<void> | undefined {
    const { turn, host } = this.#services;
    const isCompressed = batch.length >= BATCH_HEADER_BYTES && compressionOf(batch) !== "none";
    const wasSlow = ++this.#batchCount % SLOW_BATCH_COUNT === 0 || isCompressed;
    return wasSlow && turn.isOverlong() ? yieldTurn(host.clock) : undefined;
  }

  #admit(partition: Partition | ErrorCode, records: Uint8Array, outcome: Outcome): MaybePromise<void> {
    const { acks } = this.#request;
    if (typeof partition === "number") return this.#turnAway(outcome, records, partition);
    if (acks !== ACKS_ALL && acks !== 0 && acks !== 1) return outcome.settle(Errors.INVALID_REQUIRED_ACKS);
    const { id, settings } = partition.log;
    if (isInternalTopic(id.topic)) {
      return outcome.refuse(new Refusal(Errors.INVALID_TOPIC_EXCEPTION, `Only the broker writes to ${id.topic}.`));
    }
    const batch = admitBatch(records, settings, this.#nowMs, this.#exchange.version, this.#services.host.jobs);
    if (batch instanceof Promise) return batch.then((checked) => this.#append(partition, checked, outcome));
    return this.#append(partition, batch, outcome);
  }

  async #appendAfterHandover(before: Partition, batch: Uint8Array | Refusal, outcome: Outcome): Promise<void> {
    const partition = await this.#services.replicas.afterHandover(before);
    return typeof partition === "number"
      ? this.#turnAway(outcome, batch, partition)
      : this.#append(partition, batch, outcome);
  }

  #append(partition: Partition, batch: Uint8Array | Refusal, outcome: Outcome): MaybePromise<void> {
    const { acks, timeoutMs } = this.#request;
    if (partition.handover !== undefined) return this.#appendAfterHandover(partition, batch, outcome);
    if (partition.log.storage.health.offline) return this.#turnAway(outcome, batch, Errors.KAFKA_STORAGE_ERROR);
    if (partition.log.retired || !partition.isLeader)
      return this.#turnAway(outcome, batch, Errors.NOT_LEADER_OR_FOLLOWER);
    outcome.logStartOffset = partition.startOffset;
    if (batch instanceof Refusal) return outcome.refuse(batch);
    const outside = isTransactional(batch) ? this.#checkTransaction(partition, batch) : undefined;
    if (outside !== undefined) return this.#turnAway(outcome, batch, outside);
    if (acks === ACKS_ALL && !partition.hasMinInSync) return this.#turnAway(outcome, batch, Errors.NOT_ENOUGH_REPLICAS);
    const waitsForOthers = acks === ACKS_ALL && partition.followers !== undefined;
    if (waitsForOthers || timeoutMs > MIN_TIMEOUT_MS) outcome.timeoutMs = timeoutMs;
    const refusal =
      this.#services.replicas.firstBatches.check(outcome, batch, partition.log.producers) ??
      partition.append(batch, this.#nowMs, outcome);
    if (refusal !== undefined) this.#turnAway(outcome, batch, refusal);
    else if (acks === ACKS_ALL) partition.whenCommitted(outcome);
    else if (acks === 1) partition.whenWritten(outcome);
    else outcome.settle(Errors.NONE);
  }

  #turnAway(outcome: Outcome, batch: Uint8Array | Refusal, why: Refusal | ErrorCode): void {
    const error = why instanceof Refusal ? why.error : why;
    if (!(batch instanceof Refusal)) this.#services.replicas.firstBatches.refused(outcome, batch, error);
    if (why instanceof Refusal) outcome.refuse(why);
    else outcome.settle(why);
  }
}
