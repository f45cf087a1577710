import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../../src/base/bytes.ts";
import { residentBytes } from "../runner/proc.ts";
import { KAFKA, TAILRACE } from "../runner/setups.ts";
import type { Figures, Suite } from "../runner/suite.ts";
import type { Trial } from "../runner/trial.ts";

export const start: Suite = {
  name: "start",
  title: "Start and idle memory",
  cold: true,
  metrics: {
    startMs: { title: "ms to first reply", showsRange: true },
    idleResidentBytes: { title: "Idle resident MiB", per: MIB },
  },
  loads: [
    {
      name: "empty",
      title: "No topics",
      setups: [TAILRACE, KAFKA],
      comparisons: [
        { metric: "startMs", of: TAILRACE, to: KAFKA, atMost: 1 / 15 },
        { metric: "idleResidentBytes", of: TAILRACE, to: KAFKA, atMost: 1 / 5 },
      ],
      run,
    },
  ],
};

async function run(trial: Trial): Promise<Figures> {
  await trial.settle();
  const server = await trial.servers.start(trial.setup);
  await sleep(trial.seconds * 1000);
  const idleResidentBytes = residentBytes(server.pid);
  await server.stop();
  return { startMs: server.startMs, idleResidentBytes };
}
