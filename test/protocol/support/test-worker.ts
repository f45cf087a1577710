import { threadId } from "node:worker_threads";
import { serveJobs } from "../../../src/host/serve-jobs.ts";

serveJobs(
  [
    { name: "thread", run: () => threadId },
    { name: "echo", run: (input) => input },
    { name: "backing-size", run: ({ parts }) => parts[0].buffer.byteLength },
    {
      name: "throw",
      run: (message) => {
        throw new RangeError(message);
      },
    },
    { name: "exit", run: () => process.exit(3) },
    { name: "hang", run: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30_000) },
  ],
  [{ name: "count", start: (count) => ({ add: (more) => (count += more), exit: () => process.exit(3) }) }],
);
