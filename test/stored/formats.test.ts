// Each format-N folder is a data directory that a broker of that format wrote. It is never regenerated.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { realDisk } from "../../src/host/disk.ts";
import { startBroker, startCluster } from "../../src/index.ts";
import { readCheckpoint } from "../../src/log/checkpoint/checkpoint-file.ts";
import { Fetch, READ_COMMITTED } from "../../src/protocol/messages/fetch.ts";
import { OffsetFetch } from "../../src/protocol/messages/offset-fetch.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { eventually } from "../cluster/rig.ts";
import { temporaryFolder } from "../support/folder.ts";
import { tailraceLog } from "../support/stored-log.ts";
import { WireClient } from "../support/wire-client.ts";

async function committedOrders(client: WireClient, fetchOffset = 0) {
  const topics = [{ topic: "orders", partitions: [{ partition: 0, fetchOffset, partitionMaxBytes: 10_000 }] }];
  const fetched = await client.call(Fetch, 12, { maxWaitMs: 0, minBytes: 0, isolationLevel: READ_COMMITTED, topics });
  const { records, abortedTransactions, lastStableOffset } = fetched.responses[0].partitions[0];
  const values = readBatches(records)
    .filter((batch) => !batch.control)
    .flatMap((batch) => batch.records.map(({ offset, value }) => `${offset}: ${String(value)}`));
  return { values, abortedFrom: abortedTransactions.map(({ firstOffset }) => firstOffset), lastStableOffset };
}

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

  expect(await committedOrders(client)).toEqual({
    values: ["0: committed", "2: aborted", "4: only in the journal"],
    abortedFrom: [2],
    lastStableOffset: 5,
  });

  const asked = { groupId: "billing", topics: [{ name: "orders", partitionIndexes: [0] }] };
  const offsets = await client.call(OffsetFetch, 7, asked);
  expect(offsets.topics[0].partitions[0].committedOffset).toBe(1);
});

// Broker 1 of 2, copied while it led alone. Its log has been cut once, and ends above its high watermark.
test("a clustered broker's directory opens whole, and a blank broker copies it", async () => {
  const dataDir = temporaryFolder();
  const folder = join(dataDir, "broker-1");
  cpSync(new URL("format-1-cluster", import.meta.url), folder, { recursive: true });
  expect(await tailraceLog("verify", folder)).toMatchObject({ code: 0 });
  const [{ saved }] = (await readCheckpoint(realDisk, folder)).logs.values();
  expect(saved).toMatchObject({ generation: 1, highWatermark: 3, endOffset: 5 });
  expect(saved.endingTransactions).toMatchObject([{ producerId: 8, firstOffset: 2, markerOffset: 3 }]);
  expect(saved.producerHistory[0].before).toContainEqual(expect.objectContaining({ id: 7, lastOffset: 0 }));

  const cluster = await startCluster({ brokers: 2, dataDir });
  onTestFinished(() => cluster.stop());
  const client = await WireClient.connect(cluster.brokers[0].bootstrap);
  onTestFinished(() => client.close());
  // The topic's minimum is two replicas, so its end is readable only once the blank broker has it.
  await eventually(async () => {
    expect(await committedOrders(client, 1)).toEqual({
      values: ["1: after the cut", "2: aborted", "4: above the high watermark", "5: after the checkpoint"],
      abortedFrom: [2],
      lastStableOffset: 6,
    });
  });
  expect((await committedOrders(client)).values).toEqual(["0: committed"]);
});
