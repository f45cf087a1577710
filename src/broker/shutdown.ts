import type { MaybePromise } from "../base/maybe-promise.ts";

/** Undoes the steps of a start, last first. Every step runs even if one fails, and the first failure is thrown. */
export class Shutdown {
  readonly #steps: (() => MaybePromise<void>)[] = [];
  #done: Promise<void> | undefined;

  get hasBegun(): boolean {
    return this.#done !== undefined;
  }

  add(step: () => MaybePromise<void>): void {
    this.#steps.unshift(step);
  }

  run(): Promise<void> {
    return (this.#done ??= this.#runSteps());
  }

  async #runSteps(): Promise<void> {
    const failures: unknown[] = [];
    for (const step of this.#steps) {
      try {
        await step();
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }
}
