// Each format-N folder is a data directory that a broker of that format wrote. It is never regenerated.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { Fetch, READ_COMMITTED } from "../../src/protocol/messages/fetch.ts";
import { OffsetFetch } from "../../src/protocol/messages/offset-fetch.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { WireClient } from "../support/wire-client.ts";

test("format 1 opens whole: its checkpoint, its journal, transactions and committed offsets", async () => {
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-stored-"));
  cpSync(new URL("format-1", import.meta.url), dataDir, { recursive: true });
  const broker = await startBroker({ dataDir, config: { "offsets.retention.minutes": 2 ** 31 - 1 } });
  const client = await WireClient.connect(broker.bootstrap);
  onTestFinished(async () => {
    await client.close();
    await broker.stop();
    rmSync(dataDir, { recursive: true });
  });

  const topics = [{ topic: "orders", partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 10_000 }] }];
  const fetched = await client.call(Fetch, 12, { maxWaitMs: 0, minBytes: 0, isolationLevel: READ_COMMITTED, topics });
  const { records, abortedTransactions, lastStableOffset } = fetched.responses[0].partitions[0];
  const values = readBatches(records)
    .filter((batch) => !batch.control)
    .flatMap((batch) => batch.records.map(({ offset, value }) => `${offset}: ${String(value)}`));
  expect(values).toEqual(["0: committed", "2: aborted", "4: only in the journal"]);
  expect(abortedTransactions.map(({ firstOffset }) => firstOffset)).toEqual([2]);
  expect(lastStableOffset).toBe(5);

  const asked = { groupId: "billing", topics: [{ name: "orders", partitionIndexes: [0] }] };
  const offsets = await client.call(OffsetFetch, 7, asked);
  expect(offsets.topics[0].partitions[0].committedOffset).toBe(1);
});
