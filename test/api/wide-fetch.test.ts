import { expect, test } from "vitest";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { newTopic } from "../metadata/fixtures.ts";
import { FETCH_VERSION, PRODUCE_VERSION } from "../support/records.ts";
import { connectToNewBroker } from "./topic-requests.ts";

test("a fetch that takes several turns to read and send gives each partition its own records, in order", async () => {
  const { client, create } = await connectToNewBroker();
  const indexes = [...Array(4000).keys()];
  await create(newTopic("wide", indexes.length));
  const partitionData = indexes.map((index) => ({
    index,
    records: buildBatch([{ value: `<${index}>`, timestampMs: Date.now() }]),
  }));
  await client.call(Produce, PRODUCE_VERSION, {
    acks: -1,
    timeoutMs: 30_000,
    topicData: [{ name: "wide", partitionData }],
  });

  const partitions = indexes.map((partition) => ({ partition, fetchOffset: 0, partitionMaxBytes: 1000 }));
  const body = { maxWaitMs: 0, minBytes: 1, isolationLevel: 0, topics: [{ topic: "wide", partitions }] };
  const { responses } = await client.call(Fetch, FETCH_VERSION, body);
  const values = responses[0].partitions.map(
    ({ records }) => /<(\d+)>.$/s.exec(Buffer.from(records).toString("latin1"))?.[1],
  );
  expect(values).toEqual(indexes.map(String));
});
