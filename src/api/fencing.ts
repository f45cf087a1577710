import { type ErrorCode, Errors } from "../protocol/errors.ts";

/** Clients from before KIP-588 know a fenced producer only by its invalid epoch. */
export function fencingFor(error: ErrorCode, knowsFenced: boolean): ErrorCode {
  return error === Errors.PRODUCER_FENCED && !knowsFenced ? Errors.INVALID_PRODUCER_EPOCH : error;
}
