// Writing and reading one partition by its topic's name.
import assert from "node:assert/strict";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import type { WireClient } from "./wire-client.ts";

type Client = Pick<WireClient, "call">;

export const PRODUCE_VERSION = 11;
export const FETCH_VERSION = 12;

export function produceBody(name: string, records: Buffer, { acks = -1, index = 0 } = {}) {
  return { acks, timeoutMs: 30_000, topicData: [{ name, partitionData: [{ index, records }] }] };
}

export function fetchBody(topic: string, { fetchOffset = 0, maxWaitMs = 0, partitionMaxBytes = 2 ** 30 } = {}) {
  const topics = [{ topic, partitions: [{ partition: 0, fetchOffset, partitionMaxBytes }] }];
  return { maxWaitMs, minBytes: 1, isolationLevel: 0, topics };
}

/** Returns the batch's offset. */
export async function append(client: Client, topic: string, batch: Buffer, index = 0): Promise<number> {
  const { responses } = await client.call(Produce, PRODUCE_VERSION, produceBody(topic, batch, { index }));
  const { error, baseOffset } = responses[0]!.partitionResponses[0]!;
  assert.equal(error, 0, `A write to ${topic} gave error ${error}`);
  return baseOffset;
}

export async function read(client: Client, topic: string, options?: Parameters<typeof fetchBody>[1]) {
  return (await client.call(Fetch, FETCH_VERSION, fetchBody(topic, options))).responses[0]!.partitions[0]!;
}
