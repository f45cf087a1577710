import assert from "node:assert/strict";
import type { Host } from "../../../../src/base/host.ts";
import { entryOf } from "../../../../src/base/maps.ts";
import { errorName, Errors } from "../../../../src/protocol/errors.ts";
import { FindCoordinator } from "../../../../src/protocol/messages/find-coordinator.ts";
import { Metadata } from "../../../../src/protocol/messages/metadata.ts";
import { ConnectionClosedError } from "../../../support/wire-client.ts";
import type { Client, Target } from "../../workload/requests.ts";
import type { Random } from "../../world/random.ts";
import { DISK_FAULTS } from "../faults/disks.ts";
import type { Stage } from "../stage.ts";
import { Link } from "./link.ts";

export const GROUP = 0;
export const TRANSACTION = 1;

/** The errors that a fault can explain, and after which a client tries again. */
const PASSING: readonly number[] = [
  Errors.NETWORK_EXCEPTION,
  Errors.REQUEST_TIMED_OUT,
  Errors.UNKNOWN_TOPIC_OR_PARTITION,
  Errors.UNKNOWN_TOPIC_ID,
  Errors.LEADER_NOT_AVAILABLE,
  Errors.NOT_LEADER_OR_FOLLOWER,
  Errors.FENCED_LEADER_EPOCH,
  Errors.UNKNOWN_LEADER_EPOCH,
  Errors.OFFSET_NOT_AVAILABLE,
  Errors.NOT_ENOUGH_REPLICAS,
  Errors.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
  Errors.COORDINATOR_NOT_AVAILABLE,
  Errors.COORDINATOR_LOAD_IN_PROGRESS,
  Errors.NOT_COORDINATOR,
  Errors.CONCURRENT_TRANSACTIONS,
  Errors.UNSTABLE_OFFSET_COMMIT,
];

export interface Placement {
  readonly leaderId: number;
  readonly leaderEpoch: number;
  readonly replicaNodes: readonly number[];
}

/** The reply's other fields are there if it has no error. */
type Ask<T> = (client: Client, nodeId: number) => Promise<T & { error: number }>;

/** What the clients of one machine believe. They take any broker's word, however stale, so deposed leaders get requests. */
export class Beliefs {
  readonly host: Host;
  readonly placements = new Map<string, Placement>();
  readonly coordinators = new Map<string, number>();

  constructor(host: Host) {
    this.host = host;
  }
}

/** One client's connections. Each method makes one attempt, and reports a missing answer as NETWORK_EXCEPTION. */
export class Router {
  readonly name: string;
  readonly stage: Stage;
  readonly random: Random;
  readonly beliefs: Beliefs;
  /** Requests that got no answer, and may yet arrive. */
  unansweredCount = 0;
  readonly #addresses: ReadonlyMap<number, string>;
  readonly #links = new Map<number, Link>();
  #failuresInARow = 0;

  constructor(name: string, stage: Stage, beliefs: Beliefs, addresses: ReadonlyMap<number, string>) {
    this.name = name;
    this.stage = stage;
    this.random = stage.world.random.fork();
    this.beliefs = beliefs;
    this.#addresses = addresses;
  }

  get wallClockMs(): number {
    return this.beliefs.host.clock.nowMs();
  }

  async toBroker<T>(nodeId: number, ask: Ask<T>) {
    const open = () => new Link(this.beliefs.host, this.#addresses.get(nodeId)!, this.stage.plan.clientTimeoutMs);
    try {
      return await ask(entryOf(this.#links, nodeId, open), nodeId);
    } catch (error) {
      if (!(error instanceof ConnectionClosedError)) throw error;
      this.unansweredCount++;
      return failure<T>(Errors.NETWORK_EXCEPTION);
    }
  }

  toAny<T>(ask: Ask<T>) {
    return this.toBroker(this.random.pick([...this.#addresses.keys()]), ask);
  }

  /** To the leader, unless `choose` names another replica. */
  async toPartition<T>(
    target: Target,
    ask: (client: Client, nodeId: number, placement: Placement) => ReturnType<Ask<T>>,
    choose = (placement: Placement) => placement.leaderId,
  ) {
    const { placements } = this.beliefs;
    const key = `${target.topic.name}-${target.index}`;
    if (!placements.has(key)) await this.describe(target.topic.name);
    const placement = placements.get(key);
    const nodeId = placement ? choose(placement) : -1;
    const askThere: Ask<T> = (client) => ask(client, nodeId, placement!);
    const reply = nodeId < 0 ? failure<T>(Errors.LEADER_NOT_AVAILABLE) : await this.toBroker(nodeId, askThere);
    if (reply.error !== Errors.NONE && placements.get(key) === placement) placements.delete(key);
    return reply;
  }

  async toCoordinator<T>(keyType: number, key: string, ask: Ask<T>) {
    const { coordinators } = this.beliefs;
    let nodeId = coordinators.get(key);
    if (nodeId === undefined) {
      const found = await this.toAny((client) => client.call(FindCoordinator, 3, { key, keyType }));
      if (found.error !== Errors.NONE) return failure<T>(found.error);
      coordinators.set(key, (nodeId = found.nodeId));
    }
    const reply = await this.toBroker(nodeId, ask);
    if (reply.error !== Errors.NONE && reply.error !== Errors.CONCURRENT_TRANSACTIONS) coordinators.delete(key);
    return reply;
  }

  async describe(name: string) {
    const request = { topics: [{ name }], allowAutoTopicCreation: false };
    const topic = await this.toAny(async (client) => (await client.call(Metadata, 12, request)).topics[0]!);
    for (const it of topic.partitions ?? []) this.beliefs.placements.set(`${name}-${it.partitionIndex}`, it);
    return topic;
  }

  /** Fails the run on an error that nothing explains. After any other, it waits before the client goes on. */
  async digest(what: string, error: number, alsoExpected: readonly number[] = []): Promise<void> {
    if (error === Errors.NONE) return void (this.#failuresInARow = 0);
    this.note(`${what}: ${errorName(error)}`);
    // A wiped broker's replicas are offline until they have a leader to be copied from.
    const hasCause = (fault: string) => fault === "wipe" || fault in DISK_FAULTS;
    const isOffline = error === Errors.KAFKA_STORAGE_ERROR && this.stage.plan.faults.some(hasCause);
    assert(
      PASSING.includes(error) || isOffline || alsoExpected.includes(error),
      `${this.name}: ${what} gave ${errorName(error)}`,
    );
    const longestMs = Math.min(10 * 3 ** this.#failuresInARow++, this.stage.plan.leaseMs);
    await this.stage.sleep(longestMs * (0.5 + this.random.fraction()));
  }

  /** Tries until the error, if any, is one of those that end the matter. */
  async persist<T extends { error: number }>(what: string, attempt: () => Promise<T>, final: readonly number[] = []) {
    for (;;) {
      const reply = await attempt();
      await this.digest(what, reply.error, final);
      if (reply.error === Errors.NONE || final.includes(reply.error)) return reply;
    }
  }

  note(text: string): void {
    this.stage.note(this.name, text);
  }
}

function failure<T>(error: number) {
  return { error } as T & { error: number };
}
