import { abortError, type TailraceError } from "../errors.ts";
import { onAbort } from "../waiting.ts";
import type { Receipt } from "./types.ts";

/** A receipt while its record is under way. */
export type Stub = { -readonly [K in keyof Receipt]: Receipt[K] };

/** The sends made between two flushes. */
class Cohort {
  pending = 0;
  /** Set once a flush waits for it. */
  finish: (() => void) | undefined;
  failure: TailraceError | undefined;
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
    if (failure !== undefined) this.#failure ??= failure;
    if (--this.#left > 0) return;
    const cohort = this.#cohort;
    this.#unwatch?.();
    if (this.#failure === undefined) this.#resolve(this.#result as never);
    else this.#reject(this.#failure);
    if (this.#failure !== undefined && cohort.finish !== undefined) cohort.failure ??= this.#failure;
    if (--cohort.pending === 0) cohort.finish?.();
  }
}

/** Knows which sends a flush waits for: those made before it, and no later ones. */
export class Flushes {
  cohort: Cohort = new Cohort();
  /** While there is one, batches do not linger. */
  waiting = 0;
  #last: Promise<TailraceError | undefined> | undefined;

  /** Resolves with the first failure that comes about meanwhile. */
  async drain(): Promise<TailraceError | undefined> {
    const { cohort } = this;
    this.cohort = new Cohort();
    const own = cohort.pending === 0 ? undefined : new Promise<void>((resolve) => (cohort.finish = resolve));
    const all = (this.#last = Promise.all([this.#last, own]).then(([earlier]) => earlier ?? cohort.failure));
    this.waiting++;
    const failure = await all;
    if (--this.waiting === 0) this.#last = undefined;
    return failure;
  }
}
