import type { Disk } from "./disk.ts";

/** A pure function, too slow for the event loop, whose input and output can be copied between threads. */
export interface Job<Input, Output> {
  readonly name: string;
  run(input: Input): Output;
}

/** Work that keeps state between short steps, and may wait for the disk. No file stays open from one step to the next. */
export interface LongJob<Input, Steps> {
  readonly name: string;
  /** Returns an object with a method for each step, whose argument and result can be copied between threads. */
  start(input: Input, disk: Disk): Steps;
}

type Step = (input: never) => unknown;

/** A long job under way. Its steps are taken one at a time. */
export interface Session<Steps> {
  step<Name extends keyof Steps & string>(
    name: Name,
    ...input: Parameters<Extract<Steps[Name], Step>>
  ): Promise<ReturnType<Extract<Steps[Name], Step>>>;
  end(): void;
}

export interface Jobs {
  /**
   * Runs the job off the event loop. The input's bytes may be reused once this returns. Jobs that take a "huge" amount
   * of memory run one at a time, apart from the others, and give it back at once.
   */
  run<Input, Output>(job: Job<Input, Output>, input: Input, size?: "huge"): Promise<Output>;
  /** Starts the job on a thread of its own, so that it never holds up those of `run`. */
  begin<Input, Steps>(job: LongJob<Input, Steps>, input: Input): Promise<Session<Steps>>;
  close(): Promise<void>;
}
