import { type ErrorCode, Errors, Refusal } from "../errors.ts";

/** A record that caused its batch to be refused (KIP-467). */
export interface RecordError {
  readonly batchIndex: number;
  readonly batchIndexErrorMessage: string;
}

export class BatchRefusal extends Refusal {
  readonly recordErrors: readonly RecordError[];

  constructor(error: ErrorCode, errorMessage: string | null, recordErrors: readonly RecordError[] = []) {
    super(error, errorMessage);
    this.recordErrors = recordErrors;
  }
}

/** Damage that may have happened on the way, so clients send the batch again. */
export function corrupt(why: string): BatchRefusal {
  return new BatchRefusal(Errors.CORRUPT_MESSAGE, why);
}

/** The client made the batch this way, so sending it again is of no use. */
export function invalid(why: string): BatchRefusal {
  return new BatchRefusal(Errors.INVALID_RECORD, why);
}

export function tooLarge(why: string): BatchRefusal {
  return new BatchRefusal(Errors.MESSAGE_TOO_LARGE, why);
}
