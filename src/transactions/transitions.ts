// What each request does to one transactional id. While its markers are being written, every request must wait.
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { MAX_PRODUCER_EPOCH } from "../protocol/records/marker.ts";
import { NO_PARTITIONS, type PartitionSet, withPartitions } from "./partition-set.ts";
import {
  type Claim,
  isPrepared,
  NO_PRODUCER,
  type Producer,
  type TransactionState,
  type TransactionVersion,
} from "./state.ts";

/** No client is given the highest epoch, so that there is always one left to fence it with. */
const LAST_CLIENT_EPOCH = MAX_PRODUCER_EPOCH - 1;

export interface Step {
  readonly error: ErrorCode;
  /** The state to store, if it changes. */
  readonly next?: TransactionState;
  /** The id and epoch that the client is to use from now on. */
  readonly producer?: Producer;
}

/** Asks to be decided again with an unused producer id. */
export const NEEDS_PRODUCER_ID: Step = { error: Errors.COORDINATOR_LOAD_IN_PROGRESS };

export interface Occasion {
  readonly nowMs: number;
  readonly unusedProducerId?: number;
}

const DONE: Step = { error: Errors.NONE };
const BUSY: Step = { error: Errors.CONCURRENT_TRANSACTIONS };
const FENCED: Step = { error: Errors.PRODUCER_FENCED };
const UNMAPPED: Step = { error: Errors.INVALID_PRODUCER_ID_MAPPING };
const WRONG_STATE: Step = { error: Errors.INVALID_TXN_STATE };

/** A claim without a producer id is a new instance, which fences any other. One with an id wants a new epoch. */
export function initProducer(
  state: TransactionState | undefined,
  claim: Claim,
  timeoutMs: number,
  { nowMs, unusedProducerId }: Occasion,
): Step {
  const begin = (producer: Producer, lastEpoch: number, previousProducerId: number): Step => {
    const next: TransactionState = {
      transactionalId: claim.transactionalId,
      producerId: producer.producerId,
      producerEpoch: producer.producerEpoch,
      status: "Empty",
      lastEpoch,
      previousProducerId,
      nextProducerId: -1,
      version: 0,
      timeoutMs,
      partitions: NO_PARTITIONS,
      startedAtMs: -1,
      updatedAtMs: nowMs,
    };
    return { error: Errors.NONE, next, producer };
  };
  // The claim's epoch and id are kept, so that a retry of this request gets the same answer.
  const beginAnew = (previousProducerId: number): Step =>
    unusedProducerId === undefined
      ? NEEDS_PRODUCER_ID
      : begin({ producerId: unusedProducerId, producerEpoch: 0 }, claim.producerEpoch, previousProducerId);

  if (state === undefined) return beginAnew(claim.producerId);
  if (isPrepared(state)) return BUSY;
  const { producerId, producerEpoch, lastEpoch, previousProducerId } = state;
  const takesOver =
    claim.producerId === NO_PRODUCER.producerId ||
    (claim.producerId === producerId && claim.producerEpoch === producerEpoch);
  if (state.status === "Ongoing") return takesOver ? { ...BUSY, next: fence(state, nowMs) } : FENCED;
  if (takesOver) {
    if (producerEpoch >= LAST_CLIENT_EPOCH) return beginAnew(producerId);
    return begin({ producerId, producerEpoch: producerEpoch + 1 }, claim.producerEpoch, previousProducerId);
  }
  if (!isOneStepBehind(state, claim)) return FENCED;
  if (producerEpoch > LAST_CLIENT_EPOCH) return beginAnew(producerId);
  return begin({ producerId, producerEpoch }, lastEpoch, previousProducerId);
}

/** Whether the claim is what the client had before the last change of epoch, of which it may not have heard. */
function isOneStepBehind(state: TransactionState, claim: Producer): boolean {
  const earlierId = state.producerEpoch === 0 ? state.previousProducerId : state.producerId;
  return claim.producerId === earlierId && claim.producerEpoch === state.lastEpoch && state.lastEpoch >= 0;
}

/** Why the producer may not write in this id's transaction just now, if it may not. */
export function checkWriter(state: TransactionState | undefined, claim: Producer): Step {
  if (state === undefined) return UNMAPPED;
  if (isPrepared(state)) return BUSY;
  if (claim.producerId !== state.producerId) return UNMAPPED;
  return claim.producerEpoch === state.producerEpoch && claim.producerEpoch <= LAST_CLIENT_EPOCH ? DONE : FENCED;
}

export function addPartitions(
  state: TransactionState | undefined,
  claim: Producer,
  added: PartitionSet,
  version: TransactionVersion,
  { nowMs }: Occasion,
): Step {
  const checked = checkWriter(state, claim);
  if (state === undefined || checked !== DONE) return checked;
  const isOngoing = state.status === "Ongoing";
  const partitions = withPartitions(state.partitions, added);
  if (isOngoing && partitions === state.partitions) return DONE;
  const startedAtMs = isOngoing ? state.startedAtMs : nowMs;
  return {
    error: Errors.NONE,
    next: { ...state, status: "Ongoing", version, partitions, startedAtMs, updatedAtMs: nowMs },
  };
}

export function endTransaction(
  state: TransactionState | undefined,
  claim: Producer,
  committed: boolean,
  version: TransactionVersion,
  occasion: Occasion,
): Step {
  if (state === undefined) return UNMAPPED;
  if (isPrepared(state)) return BUSY;
  if (version === 2) return endAndRaiseEpoch(state, claim, committed, occasion);
  const checked = checkWriter(state, claim);
  if (checked !== DONE) return checked;
  if (state.status !== "Ongoing") return state.status === completeStatus(committed) ? DONE : WRONG_STATE;
  const status = committed ? "PrepareCommit" : "PrepareAbort";
  return { error: Errors.NONE, next: { ...state, status, version, updatedAtMs: occasion.nowMs } };
}

/** The epoch tells a retry from the end of the next transaction, so a delayed request can end nothing (KIP-890). */
function endAndRaiseEpoch(state: TransactionState, claim: Producer, committed: boolean, occasion: Occasion): Step {
  const { nowMs, unusedProducerId } = occasion;
  const isComplete = state.status === "CompleteCommit" || state.status === "CompleteAbort";
  const isBehind =
    (claim.producerId === state.producerId && claim.producerEpoch + 1 === state.producerEpoch) ||
    (claim.producerEpoch === LAST_CLIENT_EPOCH && isOneStepBehind(state, claim));
  if (isBehind) {
    if (!isComplete || state.version !== 2) return FENCED;
    if (state.status !== completeStatus(committed)) return WRONG_STATE;
    if (state.producerEpoch <= LAST_CLIENT_EPOCH) return { error: Errors.NONE, producer: state };
    // A timeout took the highest epoch.
    if (unusedProducerId === undefined) return NEEDS_PRODUCER_ID;
    const next = { ...state, producerId: unusedProducerId, producerEpoch: 0, updatedAtMs: nowMs };
    return { error: Errors.NONE, next, producer: next };
  }
  const checked = checkWriter(state, claim);
  if (checked !== DONE) return checked;
  // A client cannot know whether a failed write began a transaction, so it may abort where there is none.
  if (committed && state.status !== "Ongoing") return WRONG_STATE;
  const next = prepareWithNewEpoch(state, committed, nowMs);
  if (state.producerEpoch < LAST_CLIENT_EPOCH) return { error: Errors.NONE, next, producer: next };
  if (unusedProducerId === undefined) return NEEDS_PRODUCER_ID;
  const producer = { producerId: unusedProducerId, producerEpoch: 0 };
  return { error: Errors.NONE, next: { ...next, nextProducerId: unusedProducerId }, producer };
}

/** Aborts an ongoing transaction from outside. The markers' higher epoch stops its producer's late writes. */
export function fence(state: TransactionState, nowMs: number): TransactionState {
  return prepareWithNewEpoch(state, false, nowMs);
}

/** Every marker of a prepared transaction is written. */
export function complete(state: TransactionState, nowMs: number): TransactionState {
  const rotates = state.nextProducerId !== -1;
  return {
    ...state,
    producerId: rotates ? state.nextProducerId : state.producerId,
    producerEpoch: rotates ? 0 : state.producerEpoch,
    status: completeStatus(state.status === "PrepareCommit"),
    previousProducerId: state.version === 2 ? state.producerId : state.previousProducerId,
    nextProducerId: -1,
    partitions: NO_PARTITIONS,
    updatedAtMs: nowMs,
  };
}

function prepareWithNewEpoch(state: TransactionState, committed: boolean, nowMs: number): TransactionState {
  return {
    ...state,
    producerEpoch: state.producerEpoch + 1,
    status: committed ? "PrepareCommit" : "PrepareAbort",
    lastEpoch: state.producerEpoch,
    version: 2,
    startedAtMs: state.status === "Ongoing" ? state.startedAtMs : nowMs,
    updatedAtMs: nowMs,
  };
}

function completeStatus(committed: boolean): "CompleteCommit" | "CompleteAbort" {
  return committed ? "CompleteCommit" : "CompleteAbort";
}
