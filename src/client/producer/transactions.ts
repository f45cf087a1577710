import type { Cluster } from "../cluster.ts";
import type { GroupProgress } from "../consumer/types.ts";
import { diagnostic } from "../diagnostics.ts";
import { abortError, hasCode, TailraceError } from "../errors.ts";
import { abortable, onAbort } from "../waiting.ts";
import type { Claim } from "./batch.ts";
import type { Identity } from "./identity.ts";
import type { Lane } from "./lane.ts";
import { TransactionClient } from "./transaction-client.ts";

const ended = diagnostic("tailrace:producer:transaction");

/** What transactions need of the sender. */
interface Records {
  wake(): void;
  drain(): Promise<TailraceError | undefined>;
  failAll(error: TailraceError): void;
}

/** One transaction, from its start until its outcome is decided. */
export class Attempt {
  /** Whether it still takes records and offsets. */
  isOpen = true;
  /** Whether the coordinator may know of it. */
  hasBegun = false;
  /** The calls made in it that the sender does not track. */
  readonly calls: Promise<unknown>[] = [];
  /** Version 1: the partitions that have been asked for, and whether the coordinator has them. */
  readonly lanes = new Map<Lane, boolean>();
  unasked: Lane[] = [];
  readonly #doom = new AbortController();

  /** Its reason is the first failure. */
  get signal(): AbortSignal {
    return this.#doom.signal;
  }

  readonly fail = (error: unknown): void => this.#doom.abort(error);
}

/** Runs a producer's transactions, one at a time, and mends its epoch after one that went wrong. */
export class Transactions implements Identity {
  readonly #cluster: Cluster;
  readonly #client: TransactionClient;
  readonly #timeoutMs: number;
  readonly #records: () => Records;
  readonly #closed = new AbortController();
  #attempt: Attempt | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  /** The last transaction may be open at the coordinator. */
  #needsAbort = false;
  #fenced: TailraceError | undefined;

  constructor(cluster: Cluster, id: string, timeoutMs: number, records: () => Records) {
    this.#cluster = cluster;
    this.#client = new TransactionClient(cluster, id, timeoutMs);
    this.#timeoutMs = timeoutMs;
    this.#records = records;
  }

  get maxProduceVersion(): number {
    return this.#client.maxProduceVersion;
  }

  claimFor(lane: Lane): Claim | undefined {
    const attempt = this.#attempt;
    if (attempt === undefined || attempt.signal.aborted) return undefined;
    attempt.hasBegun = true;
    if (this.#client.version === 2 || attempt.lanes.get(lane)) return this.#client.claim;
    if (!attempt.lanes.has(lane)) {
      attempt.lanes.set(lane, false);
      if (attempt.unasked.push(lane) === 1) this.#addPartitions(attempt).catch(attempt.fail);
    }
    return undefined;
  }

  /** A transaction's epoch is the coordinator's to change. */
  discard(): void {}

  run<T>(work: (attempt: Attempt) => Promise<T> | T, signal: AbortSignal | undefined): Promise<T> {
    const earlier = this.#queue;
    const result = abortable(earlier, signal).then(() => this.#run(work, signal));
    this.#queue = Promise.allSettled([earlier, result]).then(() => {});
    return result;
  }

  async commitOffsets(attempt: Attempt, progress: GroupProgress): Promise<void> {
    if (progress.offsets.length === 0) return;
    attempt.hasBegun = true;
    await this.#client.commitOffsets(progress, attempt.signal);
  }

  /** Aborts a transaction whose work is still running, and waits for one that is committing. */
  async close(): Promise<void> {
    const error = new TailraceError("CLOSED", "The producer is closed.");
    this.#closed.abort(error);
    if (this.#attempt?.isOpen) this.#attempt.fail(error);
    await this.#queue;
    this.#client.close();
  }

  async #run<T>(work: (attempt: Attempt) => Promise<T> | T, signal: AbortSignal | undefined): Promise<T> {
    const attempt = await this.#begin(signal);
    const unwatch = signal && onAbort(signal, () => attempt.fail(abortError(signal)));
    const timer = this.#cluster.host.clock.after(this.#timeoutMs, () => {
      const message = `The transaction was aborted, since it took longer than transactionTimeoutMs (${this.#timeoutMs} ms).`;
      attempt.fail(new TailraceError("TRANSACTION_ABORTED", message, { retriable: true }));
    });
    let result: T;
    try {
      result = await abortable((async () => work(attempt))(), attempt.signal);
      attempt.isOpen = false;
      const [failure] = await abortable(Promise.all([this.#records().drain(), ...attempt.calls]), attempt.signal);
      if (failure !== undefined) throw failure;
      attempt.signal.throwIfAborted();
    } catch (thrown) {
      const error = attempt.signal.aborted ? attempt.signal.reason : thrown;
      attempt.isOpen = false;
      attempt.fail(error);
      const message = "The record's transaction was aborted.";
      this.#records().failAll(new TailraceError("TRANSACTION_ABORTED", message, { cause: error }));
      throw await this.#abort(attempt, error);
    } finally {
      timer.cancel();
      unwatch?.();
    }
    await this.#commit(attempt);
    return result;
  }

  async #begin(signal: AbortSignal | undefined): Promise<Attempt> {
    if (this.#fenced) throw this.#fenced;
    if (this.#client.claim === undefined) {
      await this.#client.init(AbortSignal.any([this.#closed.signal, ...(signal ? [signal] : [])]));
    }
    if (this.#needsAbort) await this.#mend();
    for (const each of [signal, this.#closed.signal]) if (each?.aborted) throw abortError(each);
    return (this.#attempt = new Attempt());
  }

  async #commit(attempt: Attempt): Promise<void> {
    let isInDoubt = false;
    try {
      if (attempt.hasBegun) await this.#client.end(true, () => (isInDoubt = true));
    } catch (cause) {
      if (!isInDoubt) throw await this.#abort(attempt, cause);
      this.#needsAbort = true;
      const message = `The transaction may or may not have committed. ${(cause as Error).message}`;
      throw new TailraceError("TRANSACTION_OUTCOME_UNKNOWN", message, { cause });
    }
    this.#publish("committed");
  }

  /** Returns what to throw. If the coordinator is out of reach, the next transaction or its own timeout ends this one. */
  async #abort(attempt: Attempt, error: unknown): Promise<unknown> {
    this.#needsAbort = attempt.hasBegun;
    if (attempt.hasBegun) await this.#mend().catch(() => {});
    this.#publish("aborted");
    const isStaleEpoch = hasCode(error, "PRODUCER_FENCED", "INVALID_PRODUCER_EPOCH");
    if (!isStaleEpoch && !hasCode(error, "INVALID_TXN_STATE", "INVALID_PRODUCER_ID_MAPPING")) return error;
    if (this.#fenced) return this.#fenced;
    const message = "The coordinator aborted the transaction, most likely for its timeout.";
    return new TailraceError("TRANSACTION_ABORTED", message, { cause: error, retriable: true });
  }

  /** Ends whatever is open, and takes a new epoch, which fences our own writes that are still on their way. */
  async #mend(): Promise<void> {
    try {
      const isEnded = await this.#client.end(false).then(
        () => true,
        (error: TailraceError) => (error.retriable ? Promise.reject(error) : false),
      );
      if (!isEnded || this.#client.version === 1) await this.#client.init();
      this.#needsAbort = false;
    } catch (cause) {
      if (!hasCode(cause, "PRODUCER_FENCED", "INVALID_PRODUCER_EPOCH")) throw cause;
      const message = `Another producer has taken transactional id ${this.#client.id}, so this one can write no more.`;
      throw (this.#fenced = new TailraceError("PRODUCER_FENCED", message, { cause }));
    }
  }

  async #addPartitions(attempt: Attempt): Promise<void> {
    // The sender's round goes on, and names more.
    await Promise.resolve();
    const lanes = attempt.unasked;
    attempt.unasked = [];
    await this.#client.addPartitions(lanes, attempt.signal);
    for (const lane of lanes) attempt.lanes.set(lane, true);
    this.#records().wake();
  }

  #publish(outcome: "committed" | "aborted"): void {
    ended.publish({ clientId: this.#cluster.settings.clientId, transactionalId: this.#client.id, outcome });
  }
}
