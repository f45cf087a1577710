import type { Bucket } from "./bucket.ts";
import { isObjectAtFault } from "./download.ts";

/** How long a failure stands for, before the next reader tries again. */
const RETRY_MS = 1000;

/** A download that any number of readers share. */
export class Load<T> {
  value: T | undefined = undefined;
  #failure: Error | undefined;
  #changed: Promise<void>;

  /** `forget` is called a while after a failure. */
  constructor(bucket: Bucket, download: Promise<T>, forget: () => void) {
    this.#changed = download.then(
      (value) => void (this.value = value),
      (error: Error) => {
        // Readers wait out a store that is away. Only what is wrong with the object itself is theirs to hear of.
        if (isObjectAtFault(error)) {
          this.#failure = error;
          bucket.counts.downloadErrors++;
        } else bucket.failed("downloadErrors", `Remote records cannot be read for now: ${error.message}.`);
        this.#changed = bucket.pause(RETRY_MS).then(forget);
      },
    );
  }

  /** The value, or a promise that resolves when it is worth looking again. */
  take(): T | Promise<void> {
    if (this.#failure !== undefined) throw this.#failure;
    return this.value ?? this.#changed;
  }
}
