import type { Clock } from "../../base/clock.ts";
import type { Cluster } from "../cluster.ts";
import { abortError, TailraceError } from "../errors.ts";
import { abortable } from "../waiting.ts";
import { type Entry, entryFor } from "./entry.ts";
import { ANONYMOUS, IdempotentIdentity } from "./identity.ts";
import { type ProducerOptions, type ProducerSettings, producerSettings } from "./options.ts";
import { Send, type Stub } from "./send.ts";
import { Sender } from "./sender.ts";
import { type Attempt, Transactions } from "./transactions.ts";
import type { ProducerRecord, Receipt, SendOptions, Sends, Transaction } from "./types.ts";

type Records = ProducerRecord<unknown, unknown> | readonly ProducerRecord<unknown, unknown>[];

const NOW = Promise.resolve();

/** Gathers records into batches, and stores each once and in order. One producer serves any number of callers. */
export class Producer<Key = Uint8Array | string, Value = Uint8Array | string> implements Sends<Key, Value> {
  readonly #clock: Clock;
  readonly #settings: ProducerSettings;
  readonly #sender: Sender;
  readonly #transactions: Transactions | undefined;
  readonly #leaveClient: () => void;
  #room: { readonly promise: Promise<void>; readonly resolve: () => void } | undefined;
  #closing: Promise<void> | undefined;

  constructor(cluster: Cluster, options: ProducerOptions<Key, Value>) {
    const settings = (this.#settings = producerSettings(options));
    const { transactionalId, transactionTimeoutMs, acks } = settings;
    this.#clock = cluster.host.clock;
    if (transactionalId !== undefined) {
      this.#transactions = new Transactions(cluster, transactionalId, transactionTimeoutMs, () => this.#sender);
    }
    const identity =
      this.#transactions ?? (acks === "all" ? new IdempotentIdentity(cluster, () => this.#sender.wake()) : ANONYMOUS);
    this.#sender = new Sender(cluster, settings, identity, () => this.#offerRoom());
    this.#leaveClient = cluster.adopt(this);
  }

  send(record: ProducerRecord<Key, Value>, options?: SendOptions): Promise<Receipt>;
  send(records: readonly ProducerRecord<Key, Value>[], options?: SendOptions): Promise<Receipt[]>;
  send(records: Records, options?: SendOptions): Promise<Receipt | Receipt[]> {
    if (this.#closing !== undefined) return Promise.reject(new TailraceError("CLOSED", "The producer is closed."));
    if (this.#transactions === undefined) return this.#send(records, options?.signal);
    const message = "A producer with a transactionalId sends only through the argument of transaction().";
    return Promise.reject(new TailraceError("INVALID_STATE", message));
  }

  /** Whether the buffer can take more. Sends beyond it wait their turn, in memory that nothing bounds. */
  get hasRoom(): boolean {
    return this.#sender.accumulator.hasRoom;
  }

  /** Resolves when the buffer can take more. A loop that does not await its sends awaits this. */
  room(options?: SendOptions): Promise<void> {
    if (this.hasRoom) return abortable(NOW, options?.signal);
    if (this.#room === undefined) {
      let resolve!: () => void;
      this.#room = { promise: new Promise((settle) => (resolve = settle)), resolve };
    }
    return abortable(this.#room.promise, options?.signal);
  }

  /** Sends what is waiting, and resolves when the sends made so far are done. Rejects if one fails meanwhile. */
  async flush(options?: SendOptions): Promise<void> {
    const failure = await abortable(this.#sender.drain(), options?.signal);
    if (failure !== undefined) throw failure;
  }

  /** Commits all that `work` sends when it returns, or none of it if it throws or a send fails. Calls take turns. */
  async transaction<T>(work: (tx: Transaction<Key, Value>) => Promise<T> | T, options?: SendOptions): Promise<T> {
    const transactions = this.#transactions;
    if (transactions === undefined) {
      throw new TailraceError("INVALID_STATE", "Transactions need a producer with a transactionalId.");
    }
    return transactions.run((attempt) => {
      const send = (records: Records, sendOptions?: SendOptions): Promise<unknown> =>
        within(attempt, () => this.#send(records, sendOptions?.signal));
      return work({
        signal: attempt.signal,
        send: send as Transaction<Key, Value>["send"],
        commitOffsets: (progress) =>
          within(attempt, () => {
            const call = transactions.commitOffsets(attempt, progress);
            attempt.calls.push(call);
            return call;
          }),
      });
    }, options?.signal);
  }

  /** Flushes, and lets go of its connections. If the signal aborts first, whatever is left fails with CLOSED. */
  async close(options?: SendOptions): Promise<void> {
    const closing = (this.#closing ??= this.#close());
    try {
      await abortable(closing, options?.signal);
    } catch (error) {
      this.#sender.failAll(new TailraceError("CLOSED", "The producer was closed before a record was acknowledged."));
      throw error;
    }
  }

  async #close(): Promise<void> {
    try {
      await (this.#transactions ? this.#transactions.close() : this.flush());
    } finally {
      this.#sender.close();
      this.#leaveClient();
    }
  }

  #send(records: Records, signal: AbortSignal | undefined): Promise<Receipt | Receipt[]> {
    return new Promise((resolve, reject) => {
      if (signal?.aborted) throw abortError(signal);
      const { accumulator, flushes } = this.#sender;
      const nowMs = this.#clock.nowMs();
      let send: Send;
      if (Array.isArray(records)) {
        const count = records.length;
        if (count === 0) return resolve([]);
        // All are checked before any is taken, so that a bad one leaves nothing half sent.
        const entries: Entry[] = [];
        const stubs: Stub[] = [];
        for (let i = 0; i < count; i++) entries.push(entryFor(records[i], this.#settings, nowMs));
        send = new Send(stubs, count, flushes.cohort, resolve, reject);
        for (const entry of entries) {
          const stub = stubFor(entry);
          stubs.push(stub);
          accumulator.add(entry, stub, send);
        }
      } else {
        const entry = entryFor(records as ProducerRecord<unknown, unknown>, this.#settings, nowMs);
        const stub = stubFor(entry);
        send = new Send(stub, 1, flushes.cohort, resolve, reject);
        accumulator.add(entry, stub, send);
      }
      if (signal !== undefined) send.abortOn(signal);
      this.#sender.added();
    });
  }

  #offerRoom(): void {
    if (this.#room === undefined || !this.hasRoom) return;
    this.#room.resolve();
    this.#room = undefined;
  }
}

function stubFor({ topic, timestampMs }: Entry): Stub {
  return { topic, partition: -1, offset: -1, timestampMs };
}

/** A call's failure fails its transaction, which reports it, so it need not be awaited. */
function within<T>(attempt: Attempt, call: () => Promise<T>): Promise<T> {
  const { signal } = attempt;
  if (!attempt.isOpen && !signal.aborted) {
    return Promise.reject(new TailraceError("INVALID_STATE", "The transaction has ended."));
  }
  const result = signal.aborted
    ? Promise.reject(new TailraceError("TRANSACTION_ABORTED", "The transaction was aborted.", { cause: signal.reason }))
    : call();
  result.catch(attempt.fail);
  return result;
}
