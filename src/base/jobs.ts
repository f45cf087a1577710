/** A pure function, too slow for the event loop, whose input and output can be copied between threads. */
export interface Job<Input, Output> {
  readonly name: string;
  run(input: Input): Output;
}

export interface Jobs {
  /** Runs the job off the event loop. The input's bytes may be reused once this returns. */
  run<Input, Output>(job: Job<Input, Output>, input: Input): Promise<Output>;
  close(): Promise<void>;
}
