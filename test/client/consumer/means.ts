// Writing records and reading a group's state without the client, so that the consumer is judged by other code.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { expect, onTestFinished } from "vitest";
import { Client, type ClientOptions, type Consumer, type ConsumerOptions, string } from "../../../src/client.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { type BatchOptions, buildBatch, type NewRecord } from "../../../src/protocol/records/build.ts";
import { PRODUCE_VERSION, produceBody } from "../../support/records.ts";
import { eventually, type Site } from "../rig/brokers.ts";

export const PROTOCOLS = ["consumer", "classic"] as const;

/** Options under which a rebalance is noticed at once. */
export const quick = (protocol: (typeof PROTOCOLS)[number]) =>
  protocol === "classic" ? { protocol, heartbeatIntervalMs: 50, sessionTimeoutMs: 6000 } : { protocol };

export const range = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);
export const numbered = (from: number, to: number) => range(from, to).map(String);

export function means(site: Site) {
  const client = (options: Partial<ClientOptions> = {}) => {
    const made = new Client({ bootstrap: site.bootstrap, ...options });
    onTestFinished(() => made.close());
    return made;
  };
  return {
    client,

    /** On a client of its own, with values as text. */
    consumer: <Value = string>(options: ConsumerOptions<Buffer, Value>) =>
      client().consumer({ value: string as never, ...options }),

    /** One batch. */
    write: async (
      topic: string,
      records: (string | NewRecord)[],
      options: BatchOptions & { partition?: number } = {},
    ) => {
      const { partition: index = 0 } = options;
      const filled = records.map((each) => (typeof each === "string" ? { value: each } : each));
      const body = produceBody(topic, buildBatch(filled, { timestampMs: Date.now(), ...options }), { index });
      await eventually(async () => {
        const { responses } = await site.call(Produce, PRODUCE_VERSION, body, await site.leaderOf(topic, index));
        expect(responses[0]!.partitionResponses[0]!.error).toBe(0);
      });
    },

    /** By partition; -1 where there is none. */
    committed: (groupId: string, name: string, partitions = 1) =>
      eventually(async () => {
        const body = { groupId, topics: [{ name, partitionIndexes: range(0, partitions) }] };
        const { error, topics } = await site.call(OffsetFetch, 7, body, await site.coordinatorOf(groupId));
        expect(error).toBe(0);
        const sorted = topics[0]!.partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
        return sorted.map(({ committedOffset }) => committedOffset);
      }),
  };
}

/** Takes so many records, and finishes them all. */
export async function take<Key, Value>(consumer: Consumer<Key, Value>, count: number) {
  const records = [];
  for await (const record of consumer) if (records.push(record) === count) consumer.stop();
  return records;
}

export const takeValues = async <Value>(consumer: Consumer<unknown, Value>, count: number) =>
  (await take(consumer, count)).map(({ value }) => value);

/** Runs a loop in the background until the consumer closes. `seen` has "<partition>:<value>" for each record. */
export function drain(consumer: Consumer<unknown, string>, handle?: (value: string) => unknown) {
  const seen: string[] = [];
  const ended = (async () => {
    for await (const { partition, value } of consumer) {
      seen.push(`${partition}:${value}`);
      await handle?.(value!);
    }
  })();
  return { seen, ended };
}

export const partitionsOf = (consumer: Consumer<unknown, unknown>) =>
  consumer
    .positions()
    .map(({ partition }) => partition)
    .sort((a, b) => a - b);

/** What is published on a diagnostics channel during the test. */
export function published(name: string) {
  const messages: any[] = [];
  const listener = (message: unknown) => void messages.push(message);
  subscribe(name, listener);
  onTestFinished(() => void unsubscribe(name, listener));
  return messages;
}

/** A promise, and the way to resolve it. */
export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
