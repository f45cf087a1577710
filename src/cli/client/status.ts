export const Status = {
  OK: 0,
  FAILED: 1,
  /** The command was not used rightly, and nothing was tried. */
  MISUSED: 2,
  UNHEALTHY: 3,
  /** Plus the signal's number, as a shell reports it. */
  SIGNALLED: 128,
} as const;

/** Ends a command with a sentence and no stack trace. */
export class CommandError extends Error {
  readonly status: number;

  constructor(message: string, status: number = Status.FAILED) {
    super(message);
    this.status = status;
  }
}

export function misuse(message: string): CommandError {
  return new CommandError(message, Status.MISUSED);
}
