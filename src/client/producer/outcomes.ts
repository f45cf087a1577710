import { Errors } from "../../protocol/errors.ts";
import type { Produce } from "../../protocol/messages/produce.ts";
import type { Read } from "../../protocol/schema.ts";
import type { Cluster } from "../cluster.ts";
import { diagnostic } from "../diagnostics.ts";
import { brokerError, hasCode, TailraceError } from "../errors.ts";
import { backoffMs } from "../waiting.ts";
import type { Batch } from "./batch.ts";
import type { Identity } from "./identity.ts";
import type { Lane } from "./lane.ts";
import type { Topics } from "./topics.ts";

export type ProduceResponse = Read<(typeof Produce)["response"]["shape"]>;
export type PartitionReply = ProduceResponse["responses"][number]["partitionResponses"][number];

const batchEnded = diagnostic("tailrace:producer:batch");

/** What becomes of a batch after each attempt. */
export class Outcomes {
  readonly #cluster: Cluster;
  readonly #topics: Topics;
  readonly #identity: Identity;
  readonly #isTransactional: boolean;

  constructor(cluster: Cluster, topics: Topics, identity: Identity, isTransactional: boolean) {
    this.#cluster = cluster;
    this.#topics = topics;
    this.#identity = identity;
    this.#isTransactional = isTransactional;
  }

  stored(lane: Lane, batch: Batch, baseOffset: number, appendTimeMs: number, nowMs: number): void {
    lane.noteSuccess(batch, nowMs);
    lane.replace(batch);
    batch.succeed(baseOffset, appendTimeMs);
    this.#publish(lane, batch, undefined);
  }

  fail(lane: Lane, batch: Batch, reason: TailraceError): void {
    const error = withFate(batch, reason);
    lane.noteFailure();
    lane.replace(batch);
    batch.fail(error);
    this.#publish(lane, batch, error);
  }

  /** The request got no answer. */
  lost(lane: Lane, batch: Batch, error: TailraceError, nowMs: number): void {
    batch.isInDoubt = true;
    if (!error.retriable) return this.fail(lane, batch, error);
    this.#topics.want(lane.topic.name);
    this.#retryLater(lane, batch, error, nowMs);
  }

  answered(lane: Lane, batch: Batch, reply: PartitionReply, response: ProduceResponse, nowMs: number): void {
    if (reply.error === Errors.NONE || reply.error === Errors.DUPLICATE_SEQUENCE_NUMBER) {
      return this.stored(lane, batch, reply.baseOffset, reply.logAppendTimeMs, nowMs);
    }
    const error = brokerError(reply.error, `Partition ${lane.name} refused a record`, reply.errorMessage);
    if (hasCode(error, "OUT_OF_ORDER_SEQUENCE_NUMBER", "UNKNOWN_PRODUCER_ID", "INVALID_PRODUCER_EPOCH")) {
      return this.#outOfStep(lane, batch, error, nowMs);
    }
    if (!error.retriable) return this.#refused(lane, batch, reply, error);
    // A leader that loses its place while it waits for its followers answers so, and its successor may have the batch.
    batch.isInDoubt ||= !hasCode(error, "NOT_ENOUGH_REPLICAS", "UNKNOWN_TOPIC_OR_PARTITION", "UNKNOWN_TOPIC_ID");
    this.#retryLater(lane, batch, error, nowMs);
    if (hasCode(error, "CONCURRENT_TRANSACTIONS")) return;
    const { metadata } = this.#cluster;
    const { name } = lane.topic;
    const isHinted = metadata.noteLeader(name, lane.partition, reply.currentLeader, response.nodeEndpoints);
    if (!isHinted || metadata.topic(name) !== lane.topic.layout) this.#topics.want(name);
  }

  #outOfStep(lane: Lane, batch: Batch, error: TailraceError, nowMs: number): void {
    // Behind a batch that failed, this is only to be expected.
    if (batch !== lane.batches[0]) return lane.noteFailure();
    // A part is out of order too if the whole was stored, and a new epoch would then store it twice.
    if (this.#isTransactional || batch.isPartOfDoubt) return this.fail(lane, batch, error);
    if (error.code === "INVALID_PRODUCER_EPOCH") this.#identity.discard(lane.origin!);
    lane.needsNewEpoch = true;
    this.#retryLater(lane, batch, error, nowMs);
  }

  /** A batch holds many callers' records, and one's fault must not fail the rest. */
  #refused(lane: Lane, batch: Batch, reply: PartitionReply, error: TailraceError): void {
    const { count, sizeBytes } = batch;
    lane.noteFailure();
    batch.isInDoubt ||= hasCode(error, "UNKNOWN_SERVER_ERROR");
    if (count > 1 && hasCode(error, "MESSAGE_TOO_LARGE", "RECORD_LIST_TOO_LARGE")) {
      lane.topic.batchBytes = Math.min(lane.topic.batchBytes, sizeBytes >> 1);
      const halves = batch.divide((index) => (index < count >> 1 ? 0 : 1));
      return lane.replace(batch, halves);
    }
    const culprits = new Map(reply.recordErrors.map((fault) => [fault.batchIndex, fault.batchIndexErrorMessage]));
    const isNamed = [...culprits.keys()].some((index) => index >= 0 && index < count);
    if (!isNamed || this.#isTransactional) return this.fail(lane, batch, error);
    const failed = `Partition ${lane.name} refused a record`;
    const rest = batch.divide((index) =>
      culprits.has(index) ? withFate(batch, brokerError(reply.error, failed, culprits.get(index))) : 0,
    );
    lane.replace(batch, rest);
  }

  #retryLater(lane: Lane, batch: Batch, error: TailraceError, nowMs: number): void {
    lane.noteFailure();
    if (batch !== lane.batches[0]) return;
    lane.lastError = error;
    lane.failedLeader = lane.leader;
    // Each record that a broker refuses costs a new epoch, so that alone is no reason to wait.
    const isRoutine = ++lane.failures === 1 && lane.needsNewEpoch;
    lane.retryAtMs = isRoutine ? 0 : nowMs + backoffMs(this.#cluster.host, lane.failures);
    this.#cluster.noteRetry(error, batch.attempts);
  }

  #publish(lane: Lane, batch: Batch, error: TailraceError | undefined): void {
    if (!batchEnded.hasSubscribers) return;
    batchEnded.publish({
      clientId: this.#cluster.settings.clientId,
      topic: lane.topic.name,
      partition: lane.partition,
      records: batch.count,
      sizeBytes: batch.sizeBytes,
      attempts: batch.attempts,
      durationMs: this.#cluster.host.clock.elapsedMs() - batch.createdAtMs,
      error,
    });
  }
}

/** Whatever ends a batch, an earlier attempt may have stored it. */
function withFate(batch: Batch, error: TailraceError): TailraceError {
  if (!batch.isInDoubt && !batch.isInFlight) return error;
  const { code, message, cause } = error;
  return new TailraceError(code, `${message} The record may have been stored.`, { cause, retriable: false });
}
