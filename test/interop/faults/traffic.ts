// Runs the Java client and franz-go, and turns what they print into a history. A line is [time, event, details], where
// `#events` has each event's details. A byte on a program's input ends its producers, and it prints "ended".
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Commit, History, Read, Send, Transaction } from "../../simulation/cluster/checker/history.ts";
import { type Child, run } from "../../support/child.ts";
import { CACHE_DIR, javaArguments } from "../../support/kafka.ts";
import { CLIENTS_PLACE, spawnAt } from "./network.ts";
import type { Site } from "./site.ts";

export const TOPICS = ["input", "output", "events"];
export const PARTITIONS = [0, 1, 2];

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const onEach = (actor: string, topic: string) => PARTITIONS.map((index) => `${actor} on ${topic}-${index}`);

export const PLAIN_FLOWS = [
  ...onEach("java-producer", "input"),
  ...onEach("go-producer", "events"),
  ...onEach("go-reader", "events"),
];
export const FLOWS = [
  ...PLAIN_FLOWS,
  ...onEach("java-reader", "output"),
  "java-copier commits",
  "go-transactor commits",
];

export class Traffic {
  /** The errors that the libraries passed on. */
  readonly failures: { actor: string; message: string }[] = [];
  readonly programs: Child[] = [];
  readonly #history: History;
  readonly #sends = new Map<string, Send>();
  readonly #transactions = new Map<string, Transaction>();
  readonly #commits = new Map<string, Commit>();
  /** When each record was sent, and each commit asked for. */
  readonly #begunAtMs = new Map<string, number>();
  /** When the newest piece of work that each flow has finished was begun. */
  readonly #movedAtMs = new Map<string, number>();
  readonly #positions = new Map<string, number>();
  #endedCount = 0;

  constructor(history: History) {
    this.#history = history;
  }

  async start({ network, bootstrap }: Site): Promise<void> {
    const binary = join(CACHE_DIR, "go-traffic");
    await run("go", ["build", "-buildvcs=false", "-o", binary, "."], { cwd: here("go"), timeoutMs: 600_000 });
    for (const command of [["java", ...(await javaArguments(here("Traffic.java"), []))], [binary]]) {
      const program = spawnAt(network.launcherOf(CLIENTS_PLACE), [...command, bootstrap]);
      this.programs.push(program);
      createInterface(program.process.stdout).on("line", (line) => {
        const [atMs, event, details] = JSON.parse(line);
        this.#events[event](atMs, ...details);
      });
    }
    await Promise.all(this.programs.map((program) => program.printed(/"send"/)));
  }

  /** Those of the flows that have finished nothing that was begun after that moment. */
  stalledSince(sinceMs: number, flows: string[]): string[] {
    const dead = this.programs.find(({ process }) => process.exitCode !== null);
    if (dead) return [`A client has ended: ${dead.stderr.slice(-2000)}`];
    return flows.filter((flow) => (this.#movedAtMs.get(flow) ?? 0) <= sinceMs);
  }

  endWrites(): void {
    for (const program of this.programs) program.process.stdin.write("\n");
  }

  get haveWritesEnded(): boolean {
    return this.#endedCount === this.programs.length;
  }

  async close(): Promise<void> {
    await Promise.all(this.programs.map((program) => program.end("SIGKILL")));
  }

  #moved(flow: string, work: string): void {
    this.#movedAtMs.set(flow, Math.max(this.#movedAtMs.get(flow) ?? 0, this.#begunAtMs.get(work) ?? 0));
  }

  readonly #events = {
    send: (atMs: number, producer: string, partition: string, id: string, transaction: string) => {
      const send: Send = { id, partition, producer, transaction: transaction || undefined, acks: "all" };
      this.#history.sends.push(send);
      this.#sends.set(id, send);
      this.#begunAtMs.set(id, atMs);
    },
    sent: (_atMs: number, id: string, offset: number) => {
      const send = this.#sends.get(id)!;
      send.offset = offset;
      this.#moved(`${send.producer} on ${send.partition}`, id);
    },
    offsets: (_atMs: number, group: string, offset: number, transaction: string) => {
      const commit = { group, offset, transaction };
      this.#history.commits.push(commit);
      this.#commits.set(transaction, commit);
    },
    offsetsTaken: (_atMs: number, transaction: string) => {
      this.#commits.get(transaction)!.isAcknowledged = true;
    },
    commit: (atMs: number, name: string) => {
      const transaction = { name, commitAskedAtMs: atMs };
      this.#history.transactions.push(transaction);
      this.#transactions.set(name, transaction);
      this.#begunAtMs.set(name, atMs);
    },
    committed: (_atMs: number, actor: string, name: string) => {
      this.#transactions.get(name)!.isCommitAcknowledged = true;
      this.#moved(`${actor} commits`, name);
    },
    // Each reader is alone in its group. It may go back to its committed offset, but must never skip.
    read: (
      answeredAtMs: number,
      reader: string,
      partition: string,
      isCommittedOnly: boolean,
      records: Read["records"],
    ) => {
      const flow = `${reader} on ${partition}`;
      const fromOffset = Math.min(this.#positions.get(flow) ?? 0, records[0]!.offset);
      const untilOffset = records.at(-1)!.offset + 1;
      this.#positions.set(flow, untilOffset);
      this.#history.reads.push({ partition, reader, isCommittedOnly, fromOffset, untilOffset, records, answeredAtMs });
      for (const { id } of records) this.#moved(flow, id);
    },
    failed: (_atMs: number, actor: string, message: string) => this.failures.push({ actor, message }),
    ended: () => this.#endedCount++,
  };
}
