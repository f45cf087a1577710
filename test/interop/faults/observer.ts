// Asks each broker directly, which no client library would do: also one that is cut off, and believes that it leads.
import { setTimeout as sleep } from "node:timers/promises";
import { Errors } from "../../../src/protocol/errors.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { buildBatch } from "../../../src/protocol/records/build.ts";
import type { History, Send } from "../../simulation/cluster/checker/history.ts";
import { ACKS_ALL, LATEST, listOffset, produce } from "../../simulation/workload/requests.ts";
import type { Broker } from "./site.ts";
import { PARTITIONS } from "./traffic.ts";

const ROUND_MS = 400;

export type View = Awaited<ReturnType<typeof viewOf>>;
export type Partition = View["partitions"][number];

/** The cluster as that broker describes it. */
export async function viewOf(broker: Broker) {
  const { topics, controllerId } = await broker.client().call(Metadata, 12, { topics: null });
  const partitions = topics.flatMap(({ name, topicId, isInternal, partitions }) =>
    partitions.map(({ partitionIndex: index, leaderId, leaderEpoch, isrNodes }) => ({
      name: `${name}-${index}`,
      topic: { id: topicId, name: name! },
      index,
      isInternal,
      leaderId,
      leaderEpoch,
      isr: isrNodes.toSorted((a, b) => a - b),
    })),
  );
  partitions.sort((a, b) => a.name.localeCompare(b.name));
  return { controllerId, partitions, events: partitions.filter(({ topic }) => topic.name === "events") };
}

export class Observer {
  readonly #history: History;
  #watching: Promise<unknown> | undefined;
  #isWatching = false;

  constructor(history: History) {
    this.#history = history;
  }

  watch(brokers: Broker[]): void {
    this.#isWatching = true;
    const loop = async (broker: Broker) => {
      // A broker that is down or cut off gives no answer, and that adds nothing to the history.
      while (this.#isWatching) await Promise.allSettled([this.#round(broker), sleep(ROUND_MS)]);
    };
    this.#watching = Promise.all(brokers.map(loop));
  }

  async stop(): Promise<void> {
    this.#isWatching = false;
    await this.#watching;
  }

  /** Sends one record, once. */
  async write(broker: Broker, partition: Partition, acks: Send["acks"] = "all", timeoutMs = 1000) {
    const send: Send = { id: `direct-${this.#history.sends.length}`, partition: partition.name, acks };
    this.#history.sends.push(send);
    const batches = [{ partition, bytes: buildBatch([{ value: send.id, timestampMs: Date.now() }]) }];
    const [result] = await produce(broker.client(timeoutMs + 1000), acks === 1 ? 1 : ACKS_ALL, batches, timeoutMs);
    if (result!.error === Errors.NONE) send.offset = result!.baseOffset;
    return result!;
  }

  /** Whether that broker answered as the coordinator. */
  async readLedger(broker: Broker, isFinal = false): Promise<boolean> {
    const request = { groupId: "ledger", topics: [{ name: "input", partitionIndexes: PARTITIONS }] };
    const { error, topics } = await broker.client().call(OffsetFetch, 7, { ...request, requireStable: isFinal });
    if (error !== Errors.NONE || topics[0]!.partitions.some((it) => it.error !== Errors.NONE)) return false;
    const offsets = topics[0]!.partitions.map(({ committedOffset }) => committedOffset);
    this.#history.groupReads.push({ group: "ledger", offsets, answeredAtMs: Date.now(), isFinal });
    return true;
  }

  /** The writes with `acks=1` leave a deposed leader records that it has to cut off. */
  async #round(broker: Broker): Promise<void> {
    const led = (await viewOf(broker)).events.filter(({ leaderId }) => leaderId === broker.nodeId);
    const asks = led.flatMap((partition) => [this.#askLatest(broker, partition), this.write(broker, partition, 1)]);
    await Promise.allSettled([...asks, this.readLedger(broker)]);
  }

  async #askLatest(broker: Broker, partition: Partition): Promise<void> {
    const { name, leaderEpoch } = partition;
    const askedAtMs = Date.now();
    const { error, offset } = await listOffset(broker.client(), partition, LATEST, { currentLeaderEpoch: leaderEpoch });
    if (error !== Errors.NONE) return;
    const answeredAtMs = Date.now();
    this.#history.latests.push({
      partition: name,
      isCommittedOnly: false,
      leaderEpoch,
      offset,
      askedAtMs,
      answeredAtMs,
    });
  }
}
