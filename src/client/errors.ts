import { errorName, Errors } from "../protocol/errors.ts";

/** Failures that arise in the client. The rest are a broker's, under Kafka's names. */
type OwnCode =
  | "ABORTED"
  | "ADVERTISED_ADDRESS_UNREACHABLE"
  | "BROKER_TOO_OLD"
  | "BUFFER_FULL"
  | "CLOSED"
  | "CONNECTION_FAILED"
  | "CONNECTION_LOST"
  | "DELIVERY_TIMED_OUT"
  | "DESERIALIZATION_FAILED"
  | "INVALID_ARGUMENT"
  | "INVALID_STATE"
  | "LOG_TRUNCATED"
  | "MALFORMED_RESPONSE"
  | "NOT_ASSIGNED"
  | "SERIALIZATION_FAILED"
  | "TLS_FAILED"
  | "TOKEN_UNAVAILABLE"
  | "TRANSACTION_ABORTED"
  | "TRANSACTION_OUTCOME_UNKNOWN";

export type TailraceErrorCode = OwnCode | Exclude<keyof typeof Errors, "NONE">;

const RETRIABLE: ReadonlySet<TailraceErrorCode> = new Set<TailraceErrorCode>([
  "ADVERTISED_ADDRESS_UNREACHABLE",
  "BROKER_NOT_AVAILABLE",
  "BUFFER_FULL",
  "CONCURRENT_TRANSACTIONS",
  "CONNECTION_FAILED",
  "CONNECTION_LOST",
  "COORDINATOR_LOAD_IN_PROGRESS",
  "COORDINATOR_NOT_AVAILABLE",
  "CORRUPT_MESSAGE",
  "ELIGIBLE_LEADERS_NOT_AVAILABLE",
  "FENCED_LEADER_EPOCH",
  "FETCH_SESSION_ID_NOT_FOUND",
  "FETCH_SESSION_TOPIC_ID_ERROR",
  "INCONSISTENT_TOPIC_ID",
  "INVALID_FETCH_SESSION_EPOCH",
  "KAFKA_STORAGE_ERROR",
  "LEADER_NOT_AVAILABLE",
  "LISTENER_NOT_FOUND",
  "NETWORK_EXCEPTION",
  "NOT_CONTROLLER",
  "NOT_COORDINATOR",
  "NOT_ENOUGH_REPLICAS",
  "NOT_ENOUGH_REPLICAS_AFTER_APPEND",
  "NOT_LEADER_OR_FOLLOWER",
  "OFFSET_NOT_AVAILABLE",
  "PREFERRED_LEADER_NOT_AVAILABLE",
  "REBOOTSTRAP_REQUIRED",
  "REPLICA_NOT_AVAILABLE",
  "REQUEST_TIMED_OUT",
  "THROTTLING_QUOTA_EXCEEDED",
  "UNKNOWN_LEADER_EPOCH",
  "UNKNOWN_TOPIC_ID",
  "UNKNOWN_TOPIC_OR_PARTITION",
  "UNSTABLE_OFFSET_COMMIT",
]);

export class TailraceError extends Error {
  override readonly name = "TailraceError";
  readonly code: TailraceErrorCode;
  /** Whether the same call may succeed later. By the time that a caller sees it, the client has tried for a while. */
  readonly retriable: boolean;

  constructor(code: TailraceErrorCode, message: string, options: { cause?: unknown; retriable?: boolean } = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.code = code;
    this.retriable = options.retriable ?? RETRIABLE.has(code);
  }
}

/** A broker's error code as an exception. `failed` says what did not happen, such as "Topic x was not created". */
export function brokerError(error: number, failed: string, detail?: string | null): TailraceError {
  const name = errorName(error);
  const code = name in Errors ? (name as TailraceErrorCode) : "UNKNOWN_SERVER_ERROR";
  return new TailraceError(code, `${failed}: ${name}${detail ? ` (${detail})` : ""}.`);
}

/** Throws `brokerError` unless the code is NONE. */
export function check(error: number, failed: string, detail?: string | null): void {
  if (error !== Errors.NONE) throw brokerError(error, failed, detail);
}

export function abortError(signal: AbortSignal): TailraceError {
  if (hasCode(signal.reason, "CLOSED")) return signal.reason;
  return new TailraceError("ABORTED", "The call was aborted.", { cause: signal.reason });
}

export function invalidArgument(message: string): TailraceError {
  return new TailraceError("INVALID_ARGUMENT", message);
}

export function hasCode<Code extends TailraceErrorCode>(
  error: unknown,
  ...codes: Code[]
): error is TailraceError & { code: Code } {
  return error instanceof TailraceError && codes.includes(error.code as Code);
}

export function isRetriable(error: unknown): error is TailraceError {
  return error instanceof TailraceError && error.retriable;
}
