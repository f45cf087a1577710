export type StartErrorCode =
  | "INVALID_CONFIG"
  | "CANNOT_LISTEN"
  | "DATA_DIR_LOCKED"
  | "DATA_DIR_UNUSABLE"
  | "STORE_UNUSABLE";

/** Why a broker cannot start, in one plain sentence that needs no stack trace. */
export class StartError extends Error {
  override readonly name = "StartError";
  readonly code: StartErrorCode;

  constructor(code: StartErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Why TLS cannot be set up or a handshake failed, as a clause. Trying again will not help. */
export class TlsError extends Error {
  override readonly name = "TlsError";
}

/** Guards against our own bugs. A client's bytes never reach it. */
export function assert(condition: unknown, invariant: string): asserts condition {
  if (!condition) throw new Error(`Broken invariant: ${invariant}`);
}

/** The system's name for a failure, such as `ENOSPC`. */
export function systemCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" ? code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
