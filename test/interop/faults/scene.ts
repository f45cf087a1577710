// A cluster under traffic, and the states that a test waits for it to reach.
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { errorName, Errors } from "../../../src/protocol/errors.ts";
import { ElectionType, ElectLeaders } from "../../../src/protocol/messages/elect-leaders.ts";
import { History } from "../../simulation/cluster/checker/history.ts";
import { createTopic } from "../../simulation/workload/requests.ts";
import type { Random } from "../../simulation/world/random.ts";
import { CACHE_DIR } from "../../support/kafka.ts";
import type { Network } from "./network.ts";
import { Observer, type Partition, viewOf } from "./observer.ts";
import { type Broker, Site } from "./site.ts";
import { FLOWS, PARTITIONS, TOPICS, Traffic } from "./traffic.ts";

/** Has what happened, the history and all logs, until the next run. */
const REPORT_DIR = join(CACHE_DIR, "faults");

export class Scene {
  readonly history = new History();
  readonly observer = new Observer(this.history);
  readonly traffic = new Traffic(this.history);
  readonly site: Site;
  readonly random: Random;

  constructor(network: Network, random: Random) {
    this.site = new Site(network);
    this.random = random;
    rmSync(REPORT_DIR, { recursive: true, force: true });
    mkdirSync(REPORT_DIR, { recursive: true });
  }

  async start(): Promise<void> {
    const { site } = this;
    await site.start();
    for (const topic of TOPICS) {
      const client = site.brokers[0]!.client(30_000);
      expect(await createTopic(client, topic, PARTITIONS.length, { "segment.ms": 20_000 }, 3)).toMatchObject({
        error: 0,
      });
    }
    await this.traffic.start(site);
    this.observer.watch(site.brokers);
    await this.recover();
  }

  note(text: string): void {
    appendFileSync(join(REPORT_DIR, "story.log"), `${new Date().toISOString()} ${text}\n`);
  }

  /** Tries until it passes. The time allowed is far more than any state needs, as the test does not judge speed. */
  async until<T>(state: string, check: () => T | Promise<T>): Promise<T> {
    const beganAtMs = Date.now();
    const result = await vi.waitFor(check, { timeout: 30_000, interval: 150 }).catch((cause) => {
      this.note(`  it never came about that ${state}: ${cause.message} ${JSON.stringify(cause.actual)}`);
      throw new Error(`It did not come about that ${state}.`, { cause });
    });
    this.note(`  after ${Date.now() - beganAtMs} ms, ${state}`);
    return result;
  }

  /** Heals, and waits for the cluster to be as good as new, with each broker leading some of each topic. */
  async recover(): Promise<void> {
    await this.site.heal();
    this.note("  healed");
    await this.untilWhole();
    await this.untilTrafficMoves();
    const election = { electionType: ElectionType.PREFERRED, topicPartitions: null };
    await this.until("each broker leads", async () => {
      await this.site.brokers[0]!.client().call(ElectLeaders, 2, election);
      const { events } = await this.#agreedView(this.site.brokers);
      expect(new Set(events.map(({ leaderId }) => leaderId)).size).toBe(3);
    });
    expect(this.site.crashes.splice(0)).toEqual([]);
  }

  untilWhole() {
    return this.untilServedBy(this.site.brokers);
  }

  /** Until those brokers agree that they, and no others, are in sync for every partition, and that one of them leads. */
  untilServedBy(brokers: Broker[]) {
    const ids = brokers.map(({ nodeId }) => nodeId);
    return this.until(`every ISR is ${ids.join()}`, async () => {
      const view = await this.#agreedView(brokers);
      expect(view.partitions.filter(({ isr, leaderId }) => isr.join() !== ids.join() || leaderId < 0)).toEqual([]);
      expect(ids).toContain(view.controllerId);
      return view;
    });
  }

  untilTrafficMoves(flows = FLOWS): Promise<void> {
    const sinceMs = Date.now();
    return this.until("traffic moves", () => expect(this.traffic.stalledSince(sinceMs, flows)).toEqual([]));
  }

  /** Until the other two have taken over from it, and acknowledge writes. */
  async untilReplaced(broker: Broker): Promise<void> {
    const { events } = await this.untilServedBy(this.site.others(broker));
    await Promise.all(events.map((partition) => this.untilWriteGets(Errors.NONE, partition)));
  }

  /** Writes with `acks=all`, to the leader that the partition had when it was described. */
  untilWriteGets(error: Parameters<typeof errorName>[0], partition: Partition) {
    return this.until(`a write to ${partition.name} on ${partition.leaderId} gets ${errorName(error)}`, async () => {
      const result = await this.observer.write(this.leaderOf(partition), partition);
      expect(errorName(result.error)).toBe(errorName(error));
    });
  }

  leaderOf({ leaderId }: Partition): Broker {
    return this.site.brokers[leaderId - 1]!;
  }

  async close(): Promise<void> {
    const { site, traffic } = this;
    await Promise.all([this.observer.stop(), traffic.close()]);
    await site.close();
    const files = {
      "history.json": JSON.stringify(this.history),
      "clients.log": [
        ...traffic.failures.map((it) => JSON.stringify(it)),
        ...traffic.programs.map((it) => it.stderr),
      ].join("\n"),
      ...Object.fromEntries(site.brokers.map((it) => [`${it.place}.log`, it.log])),
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(REPORT_DIR, name), text);
  }

  async #agreedView(brokers: Broker[]) {
    const [first, ...rest] = await Promise.all(brokers.map(viewOf));
    for (const view of rest) expect(view).toEqual(first);
    return first!;
  }
}
