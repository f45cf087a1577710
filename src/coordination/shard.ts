import type { Timer } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { buildBatch } from "../protocol/records/build.ts";
import type { Partition, Receipt } from "../replication/partition.ts";
import { load } from "./loading.ts";
import type { CoordinatorKind, Decision, Machine, MachineContext, StoredRecord, TransactionOwner } from "./machine.ts";

const RETRY_MS = 1000;

type Effect = (error: ErrorCode) => void;

const NO_EFFECTS: readonly Effect[] = [];

/** What a shard asks of its coordinator. */
export interface ShardKeeper {
  /** Resolves in a turn of the event loop in which no other shard loads. */
  turnToLoad(): Promise<void>;
  /** Asks for a new shard, because the machine may hold what the log does not. */
  onBroken(): void;
}

/**
 * Runs one machine on one partition, for one leader epoch. Records are applied as soon as they are appended, so the
 * next operation builds on them; but no one hears of a state until the partition has committed it.
 */
export class Shard<Record, M extends Machine<Record>> implements MachineContext<Record> {
  readonly partition: Partition;
  readonly partitionIndex: number;
  readonly coordinatorEpoch: number;
  readonly #host: Host;
  readonly #kind: CoordinatorKind<Record, M>;
  readonly #machine: M;
  readonly #keeper: ShardKeeper;
  readonly #timers = new Map<string, Timer>();
  #state: "loading" | "serving" | "closed" = "loading";
  /** Operations that came while it loaded. They wait here, which spares their clients a retry and its back-off. */
  #early: (() => void)[] = [];
  #loading: Promise<void> | undefined;
  readonly #effects: Effect[] = [];

  constructor(host: Host, kind: CoordinatorKind<Record, M>, partition: Partition, keeper: ShardKeeper) {
    this.#host = host;
    this.#kind = kind;
    this.#keeper = keeper;
    this.partition = partition;
    this.partitionIndex = partition.log.id.partition;
    this.coordinatorEpoch = partition.state.leaderEpoch;
    this.#machine = kind.create(this);
  }

  /** Starts to load, unless an operation has had it start already. Resolves when that is over, either way. */
  load(): Promise<void> {
    const isWanted = (): boolean => this.#state === "loading";
    const loader = {
      clock: this.#host.clock,
      isWanted,
      nextTurn: () => this.#keeper.turnToLoad(),
      done: () => this.#serve(),
    };
    return (this.#loading ??= load(this.partition, this.#kind, this.#machine, loader).catch((error: unknown) => {
      if (isWanted()) this.#break(`could not be loaded (${messageOf(error)})`);
    }));
  }

  /** Undefined unless it has loaded and is not closed. */
  get machine(): M | undefined {
    return this.#state === "serving" ? this.#machine : undefined;
  }

  get isClosed(): boolean {
    return this.#state === "closed";
  }

  /** `done` gets the result once all that the operation saw or wrote is committed, and otherwise only an error. */
  run<T>(operation: (machine: M) => Decision<Record, T>, done: (error: ErrorCode, result?: T) => void): void {
    if (this.#state === "serving") this.#perform(operation, done);
    else if (this.#state === "closed") done(Errors.NOT_COORDINATOR);
    else {
      this.#early.push(() => this.run(operation, done));
      void this.load();
    }
  }

  /** Returns whether the operation's records were appended. */
  #perform<T>(operation: (machine: M) => Decision<Record, T>, done: (error: ErrorCode, result?: T) => void): boolean {
    let decision: Decision<Record, T> | undefined;
    let error: ErrorCode;
    const nowMs = this.nowMs();
    try {
      decision = operation(this.#machine);
      error = decision.records?.length ? this.#write(decision.records, decision.transaction, nowMs) : Errors.NONE;
    } catch (cause) {
      error = Errors.UNKNOWN_SERVER_ERROR;
      this.#break(`failed (${cause instanceof Error ? cause.stack : String(cause)})`);
    }
    // These wait with the reply, which must not keep the records too.
    const result = decision?.result;
    const effects = this.#effects.length === 0 ? NO_EFFECTS : this.#effects.splice(0);
    const settle = (outcome: ErrorCode): void => {
      const forClient = this.isClosed && error === Errors.NONE ? Errors.NOT_COORDINATOR : clientError(outcome);
      done(forClient, result);
      for (const effect of effects) effect(forClient);
    };
    const timeoutMs = this.#kind.commitTimeoutMs();
    if (error !== Errors.NONE) settle(error);
    else this.partition.whenCommitted({ endOffset: this.partition.log.endOffset, timeoutMs, settle });
    return error === Errors.NONE;
  }

  close(): void {
    if (this.#state === "closed") return;
    this.#state = "closed";
    this.partition.onMarker = undefined;
    for (const timer of this.#timers.values()) timer.cancel();
    this.#machine.unload();
    for (const effect of this.#effects.splice(0)) effect(Errors.NOT_COORDINATOR);
    for (const start of this.#early.splice(0)) start();
  }

  nowMs(): number {
    return this.#host.clock.nowMs();
  }

  setTimer(key: string, delayMs: number, task: () => readonly Record[] | undefined): void {
    if (this.#state === "closed") return;
    this.#timers.get(key)?.cancel();
    const timer = this.#host.clock.after(delayMs, () => {
      this.#timers.delete(key);
      // A timer has no client to try again for it, so it waits until the partition takes writes.
      const isWritable = this.partition.log.storage.health.trouble === undefined;
      const isDone = isWritable && this.#perform(() => ({ records: task(), result: undefined }), ignore);
      if (!isDone && !this.#timers.has(key)) this.setTimer(key, RETRY_MS, task);
    });
    this.#timers.set(key, timer);
  }

  cancelTimer(key: string): void {
    this.#timers.get(key)?.cancel();
    this.#timers.delete(key);
  }

  afterCommit(effect: Effect): void {
    this.#effects.push(effect);
  }

  #serve(): void {
    this.#state = "serving";
    this.partition.onMarker = (marker) => this.#machine.applyMarker?.(marker);
    this.run((machine) => ({ result: machine.loaded() }), ignore);
    for (const start of this.#early.splice(0)) start();
  }

  #write(records: readonly Record[], transaction: TransactionOwner | undefined, timestampMs: number): ErrorCode {
    const { partition } = this;
    const batch = this.#batchOf(records, transaction, timestampMs);
    if (batch === undefined) {
      if (records.length === 1 || !records.every((record) => this.#kind.isTombstone(record))) return this.#tooLarge();
      const half = records.length >> 1;
      const write = (part: readonly Record[]): ErrorCode => this.#write(part, transaction, timestampMs);
      return write(records.slice(0, half)) || write(records.slice(half));
    }
    if (!partition.hasMinInSync) return Errors.NOT_ENOUGH_REPLICAS;
    const receipt: Receipt = { baseOffset: -1, endOffset: -1, logAppendTimeMs: -1 };
    const refusal = partition.append(batch, timestampMs, receipt, true);
    if (refusal !== undefined) return refusal.error;
    const producerId = transaction?.producerId ?? -1;
    records.forEach((record, i) => {
      this.#machine.apply(record, { offset: receipt.baseOffset + i, timestampMs, producerId });
    });
    return Errors.NONE;
  }

  /** Undefined if it is too large. That is seen early, since each record repeats an id that its request named once. */
  #batchOf(
    records: readonly Record[],
    transaction: TransactionOwner | undefined,
    timestampMs: number,
  ): Buffer | undefined {
    const maxBytes = this.partition.log.settings["max.message.bytes"];
    const stored: StoredRecord[] = [];
    let sizeBytes = 0;
    for (const record of records) {
      const encoded = this.#kind.encode(record);
      sizeBytes += encoded.key.length + (encoded.value?.length ?? 0);
      if (sizeBytes > maxBytes) return undefined;
      stored.push(encoded);
    }
    const batch = buildBatch(
      stored,
      transaction ? { timestampMs, transactional: true, ...transaction } : { timestampMs },
    );
    return batch.length > maxBytes ? undefined : batch;
  }

  #tooLarge(): ErrorCode {
    const { name } = this.partition.log.directory;
    this.#host.logger.warn(
      `The coordinator on ${name} refused a change that is larger than the topic's max.message.bytes.`,
    );
    return Errors.MESSAGE_TOO_LARGE;
  }

  #break(what: string): void {
    this.#host.logger.error(`The coordinator on ${this.partition.log.directory.name} ${what}.`);
    this.close();
    this.#keeper.onBroken();
  }
}

function ignore(): void {}

/** A partition's errors, in the terms that a coordinator's clients handle. */
function clientError(error: ErrorCode): ErrorCode {
  switch (error) {
    case Errors.NOT_LEADER_OR_FOLLOWER:
    case Errors.KAFKA_STORAGE_ERROR:
      return Errors.NOT_COORDINATOR;
    case Errors.NOT_ENOUGH_REPLICAS:
    case Errors.REQUEST_TIMED_OUT:
      return Errors.COORDINATOR_NOT_AVAILABLE;
    case Errors.RECORD_LIST_TOO_LARGE:
      return Errors.MESSAGE_TOO_LARGE;
    default:
      return error;
  }
}
