import { abortError, TailraceError } from "../errors.ts";
import { onAbort } from "../waiting.ts";
import type { Receipt } from "./types.ts";

/** A receipt while its record is under way. */
export type Stub = { -readonly [K in keyof Receipt]: Receipt[K] };

interface Failure {
  readonly error: TailraceError;
  /** How many flushes had begun by then. It is no concern of later ones. */
  readonly flushes: number;
}

/** The sends made between two flushes. */
class Cohort {
  pending = 0;
  /** Set once a flush waits for it. */
  finish: (() => void) | undefined;
  failure: Failure | undefined;
  readonly #flushes: Flushes;

  constructor(flushes: Flushes) {
    this.#flushes = flushes;
  }

  noteFailure(error: TailraceError): void {
    this.failure = latest(this.failure, { error, flushes: this.#flushes.begun });
  }
}

/** The one that concerns more flushes, or else the first. */
function latest(first: Failure | undefined, second: Failure | undefined): Failure | undefined {
  return (second?.flushes ?? -1) > (first?.flushes ?? -1) ? second : first;
}

/** One call of `send`. It settles when the last of its records is stored or has failed. */
export class Send {
  /** Its caller has stopped waiting, so those of its records that are in no batch yet are dropped. */
  isAborted = false;
  readonly #result: Stub | Stub[];
  readonly #cohort: Cohort;
  readonly #resolve: (result: never) => void;
  readonly #reject: (error: TailraceError) => void;
  #left: number;
  #failure: TailraceError | undefined;
  /** How many of its records could be sent again with no harm. */
  #retriable = 0;
  #unwatch: (() => void) | undefined;

  constructor(
    result: Stub | Stub[],
    count: number,
    cohort: Cohort,
    resolve: (result: never) => void,
    reject: (error: TailraceError) => void,
  ) {
    this.#result = result;
    this.#left = count;
    this.#cohort = cohort;
    this.#resolve = resolve;
    this.#reject = reject;
    cohort.pending++;
  }

  abortOn(signal: AbortSignal): void {
    this.#unwatch = onAbort(signal, () => {
      this.isAborted = true;
      this.#reject(abortError(signal));
    });
  }

  /** One of its records is done with. */
  done(failure?: TailraceError): void {
    if (failure !== undefined) {
      this.#failure ??= failure;
      if (failure.retriable) this.#retriable++;
    }
    if (--this.#left > 0) return;
    const cohort = this.#cohort;
    this.#unwatch?.();
    if (this.#failure === undefined) this.#resolve(this.#result as never);
    else this.#fail(this.#failure);
    if (--cohort.pending === 0) cohort.finish?.();
  }

  /** A call is retriable only if every record is: to repeat any other would store some twice, or fail again. */
  #fail(first: TailraceError): void {
    const count = Array.isArray(this.#result) ? this.#result.length : 1;
    let error = first;
    if (first.retriable && this.#retriable < count) {
      const message = `${first.message} Other records of the same call may have been stored.`;
      error = new TailraceError(first.code, message, { cause: first.cause, retriable: false });
    }
    this.#reject(error);
    this.#cohort.noteFailure(error);
  }
}

/** Knows which sends a flush waits for: those made before it, and no later ones. */
export class Flushes {
  cohort: Cohort = new Cohort(this);
  begun = 0;
  /** While there is one, batches do not linger. */
  waiting = 0;
  #last: Promise<Failure | undefined> | undefined;

  /** Resolves with a failure that comes about meanwhile, if one does. */
  async drain(): Promise<TailraceError | undefined> {
    const { cohort } = this;
    const number = ++this.begun;
    this.cohort = new Cohort(this);
    const own = cohort.pending === 0 ? undefined : new Promise<void>((resolve) => (cohort.finish = resolve));
    const all = (this.#last = Promise.all([this.#last, own]).then(([earlier]) => latest(earlier, cohort.failure)));
    this.waiting++;
    const failure = await all;
    this.waiting--;
    return failure !== undefined && failure.flushes >= number ? failure.error : undefined;
  }
}
