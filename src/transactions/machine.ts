import type { BrokerSettings } from "../config/broker-settings.ts";
import type { Decision, Machine, MachineContext } from "../coordination/machine.ts";
import { Errors } from "../protocol/errors.ts";
import type { Marker } from "../protocol/records/marker.ts";
import type { PartitionSet } from "./partition-set.ts";
import type { StateRecord } from "./records.ts";
import { isIdle, isPrepared, type TransactionState, type TransactionVersion } from "./state.ts";
import { complete, fence, type Occasion, type Step } from "./transitions.ts";

/** No transactional id is empty, so this timer is no transaction's. */
const EXPIRY_TIMER = "";
const EXPIRIES_PER_BATCH = 200;
const FIRST_RETRY_MS = 10;
const LAST_RETRY_MS = 1000;
/** A longer id counts as several against the limit, which so bounds memory too. */
const ID_UNIT_LENGTH = 256;

/** The markers that a prepared transaction still needs. */
export interface Ending {
  readonly transactionalId: string;
  readonly marker: Marker;
  readonly version: TransactionVersion;
  readonly partitions: PartitionSet;
  readonly failedTries: number;
}

/** What the machines of one broker share. */
export interface MachineWorld {
  settings(): BrokerSettings;
  /** How many transactional ids they hold between them. */
  readonly usage: { idCount: number };
  /** Tries each marker once, and reports to `markersWritten`. */
  sendMarkers(ending: Ending, machine: TransactionMachine): void;
}

export type Transition = (state: TransactionState | undefined, occasion: Occasion) => Step;

/** The transactional ids of one partition of the state topic. It sees each transaction to its end. */
export class TransactionMachine implements Machine<StateRecord> {
  readonly #context: MachineContext<StateRecord>;
  readonly #world: MachineWorld;
  /** The longest unchanged first. */
  readonly #states = new Map<string, TransactionState>();
  /** For each prepared transaction that one try did not complete. */
  readonly #failedTries = new Map<string, number>();
  #idCount = 0;
  #isServing = false;

  constructor(context: MachineContext<StateRecord>, world: MachineWorld) {
    this.#context = context;
    this.#world = world;
  }

  get(transactionalId: string): TransactionState | undefined {
    return this.#states.get(transactionalId);
  }

  all(): TransactionState[] {
    return [...this.#states.values()];
  }

  decide(transactionalId: string, transition: Transition, unusedProducerId?: number): Decision<StateRecord, Step> {
    const state = this.#states.get(transactionalId);
    const step = transition(state, { nowMs: this.#context.nowMs(), unusedProducerId });
    if (step.next === undefined) return { result: step };
    if (state === undefined && this.#world.usage.idCount >= this.#world.settings()["max.transactional.ids"]) {
      return { result: { error: Errors.THROTTLING_QUOTA_EXCEEDED } };
    }
    return { records: [step.next], result: step };
  }

  /** A record that changes nothing. */
  restate(transactionalId: string): StateRecord {
    return this.#states.get(transactionalId) ?? { transactionalId, status: "Expired" };
  }

  markersWritten(transactionalId: string, unwritten: PartitionSet): Decision<StateRecord> {
    const state = this.#states.get(transactionalId)!;
    if (unwritten.size > 0) return { result: this.#retryMarkers(state, unwritten) };
    this.#context.afterCommit(() => {
      const wasRefused = this.#states.get(transactionalId) === state;
      if (wasRefused) this.#retryMarkers(state, unwritten);
    });
    return { records: [complete(state, this.#context.nowMs())], result: undefined };
  }

  apply(record: StateRecord): void {
    const { transactionalId } = record;
    const before = this.#states.get(transactionalId);
    this.#states.delete(transactionalId);
    this.#failedTries.delete(transactionalId);
    if (record.status === "Expired") return before && this.#count(-weightOf(transactionalId));
    this.#states.set(transactionalId, record);
    if (before === undefined) this.#count(weightOf(transactionalId));
    if (!this.#isServing) return;
    if (before === undefined && this.#states.size === 1) this.#expireAfter(this.#expiryPeriodMs);
    if (record.status === before?.status) return;
    if (before?.status === "Ongoing") this.#context.cancelTimer(transactionalId);
    this.#follow(record);
  }

  loaded(): void {
    this.#isServing = true;
    for (const state of this.#states.values()) this.#follow(state);
    if (this.#states.size > 0) this.#expireAfter(0);
  }

  unload(): void {
    this.#count(-this.#idCount);
  }

  get #expiryPeriodMs(): number {
    return this.#world.settings()["transaction.remove.expired.transaction.cleanup.interval.ms"];
  }

  #count(change: number): void {
    this.#idCount += change;
    this.#world.usage.idCount += change;
  }

  #follow(state: TransactionState): void {
    if (isPrepared(state)) return this.#sendMarkers(state, state.partitions);
    if (state.status !== "Ongoing") return;
    // A clock that was set back must not lengthen the wait.
    const ageMs = Math.max(0, this.#context.nowMs() - state.startedAtMs);
    const { transactionalId } = state;
    this.#context.setTimer(transactionalId, Math.max(0, state.timeoutMs - ageMs), () => [
      fence(this.#states.get(transactionalId)!, this.#context.nowMs()),
    ]);
  }

  /** No marker goes out before the outcome is committed: it could otherwise be decided again, the other way. */
  #sendMarkers(state: TransactionState, partitions: PartitionSet): void {
    const { transactionalId, producerId, producerEpoch, status, version } = state;
    const { coordinatorEpoch } = this.#context;
    const marker = { producerId, producerEpoch, committed: status === "PrepareCommit", coordinatorEpoch };
    const failedTries = this.#failedTries.get(transactionalId) ?? 0;
    this.#context.afterCommit((error) => {
      if (error === Errors.NONE)
        this.#world.sendMarkers({ transactionalId, marker, version, partitions, failedTries }, this);
      else this.#retryMarkers(state, partitions);
    });
  }

  #retryMarkers(state: TransactionState, partitions: PartitionSet): void {
    const { transactionalId } = state;
    const failedTries = this.#failedTries.get(transactionalId) ?? 0;
    const delayMs = Math.min(FIRST_RETRY_MS * 2 ** failedTries, LAST_RETRY_MS);
    this.#failedTries.set(transactionalId, failedTries + 1);
    this.#context.setTimer(transactionalId, delayMs, () => {
      this.#sendMarkers(state, partitions);
      return undefined;
    });
  }

  #expireAfter(delayMs: number): void {
    this.#context.setTimer(EXPIRY_TIMER, delayMs, () => {
      const beforeMs = this.#context.nowMs() - this.#world.settings()["transactional.id.expiration.ms"];
      const expired: StateRecord[] = [];
      let weight = 0;
      for (const state of this.#states.values()) {
        if (state.updatedAtMs > beforeMs || weight >= EXPIRIES_PER_BATCH) break;
        if (!isIdle(state)) continue;
        expired.push({ transactionalId: state.transactionalId, status: "Expired" });
        weight += weightOf(state.transactionalId);
      }
      this.#context.afterCommit((error) => {
        const hasMore = error === Errors.NONE && weight >= EXPIRIES_PER_BATCH;
        if (this.#states.size > 0) this.#expireAfter(hasMore ? 0 : this.#expiryPeriodMs);
      });
      return expired;
    });
  }
}

function weightOf(transactionalId: string): number {
  return Math.ceil(transactionalId.length / ID_UNIT_LENGTH);
}
