import { KIB } from "../../src/base/bytes.ts";
import { Random } from "../simulation/world/random.ts";
import { fuzzBatches, fuzzCompression } from "./batches.ts";
import { fuzzBrokers } from "./brokers.ts";
import { fuzzGate } from "./gate.ts";
import { fuzzJaas, fuzzSasl } from "./sasl.ts";
import { fuzzSessions } from "./sessions.ts";
import type { Plan, Report } from "./supervisor.ts";

/** Each plays the round of one seed, throws if it finds a fault, and returns how many inputs it tried. */
export const TARGETS: Record<string, (seed: number) => number | Promise<number>> = {
  broker: (seed) => fuzzBrokers(seed, "lone"),
  cluster: (seed) => fuzzBrokers(seed, "cluster"),
  sessions: (seed) => fuzzSessions(seed, "requests"),
  client: (seed) => fuzzSessions(seed, "replies"),
  gate: fuzzGate,
  sasl: (seed) => fuzzSasl(new Random(seed)),
  jaas: (seed) => fuzzJaas(new Random(seed)),
  batches: (seed) => fuzzBatches(new Random(seed)),
  compression: (seed) => fuzzCompression(new Random(seed)),
};

const report = (message: Report) => new Promise((resolve) => process.send!(message, resolve));

/** In the supervisor's child, which an uncaught error ends as it would end a broker. */
export async function runRounds({ targets, firstSeed, lastSeed, untilMs }: Plan): Promise<void> {
  for (let seed = firstSeed; seed <= lastSeed && Date.now() < untilMs; seed++) {
    const target = targets[seed % targets.length]!;
    await report({ kind: "begun", target, seed });
    let inputs = 0;
    let failure: string | undefined;
    try {
      inputs = await TARGETS[target]!(seed);
    } catch (error) {
      failure = error instanceof Error ? error.stack : String(error);
    }
    // Buffers are swept in the background, and are sure to be gone only once the next collection has begun.
    globalThis.gc!();
    globalThis.gc!();
    const heldBytes = process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers;
    await report({ kind: "ended", inputs, failure, heldBytes, peakBytes: process.resourceUsage().maxRSS * KIB });
  }
}
