// What all parts of a run share: the cluster's address, the pace, and the first failure, which ends the run.
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../../src/client.ts";
import { Random } from "../simulation/world/random.ts";

/** Far more than any state needs, as the run does not judge speed. */
const PATIENCE_MS = 60_000;

export class Stage {
  readonly bootstrap: string;
  /** The time from one kill to the next. Retention and expiry are measured in it, so that a short run has them too. */
  readonly roundMs: number;
  readonly random: Random;
  readonly counts: Record<string, number> = {};
  /** Rejects at the first failure. */
  readonly failed: Promise<never>;
  fail!: (error: unknown) => void;
  isWriting = true;
  isReading = true;

  constructor(bootstrap: string, roundMs: number, seed: number) {
    this.bootstrap = bootstrap;
    this.roundMs = roundMs;
    this.random = new Random(seed);
    this.failed = new Promise((_, reject) => (this.fail = reject));
  }

  count(what: string, amount = 1): void {
    this.counts[what] = (this.counts[what] ?? 0) + amount;
  }

  /** With connections of its own, so that brokers see clients come and go. */
  async withClient<T>(clientId: string, use: (client: Client) => Promise<T>): Promise<T> {
    const client = new Client({ bootstrap: this.bootstrap, clientId });
    const result = await use(client).catch((cause) => Promise.reject(new Error(`${clientId} has failed.`, { cause })));
    await client.close();
    return result;
  }

  /** When a client that starts now is to give way to a new one. */
  drawEndMs(): number {
    return Date.now() + this.roundMs * (0.2 + 0.6 * this.random.fraction());
  }
}

/** Waits until there is nothing left to name. */
export async function untilNone(what: string, list: () => string[] | Promise<string[]>): Promise<void> {
  for (const endMs = Date.now() + PATIENCE_MS; ; await sleep(250)) {
    const left = await list();
    if (left.length === 0) return;
    if (Date.now() > endMs) throw new Error(`After ${PATIENCE_MS / 1000} s, ${what}: ${left.join(", ")}`);
  }
}
