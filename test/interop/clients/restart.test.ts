import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { spawnBroker } from "../../support/broker-process.ts";
import { splitAddress } from "../../support/wire-client.ts";
import { startJavaClient } from "./program.ts";
import { createTopic, endOffset, storedBatches } from "../../support/stored.ts";

test("an idempotent Java producer goes through kills and a clean stop with no loss and no duplicate", async () => {
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-restart-"));
  let broker = await spawnBroker({ dataDir });
  const java = await startJavaClient();
  onTestFinished(async () => {
    await Promise.all([java.stop(), broker.kill()]);
    rmSync(dataDir, { recursive: true });
  });
  const { bootstrap } = broker;
  const topic = "counted";
  const progress = async () => {
    const before = await endOffset(bootstrap, topic);
    await expect.poll(() => endOffset(bootstrap, topic), { timeout: 60_000 }).toBeGreaterThan(before + 1000);
  };

  await createTopic(bootstrap, topic);
  await java.ask("startCounting", { bootstrap, topic });
  for (const end of ["kill", "stop", "kill", "kill"] as const) {
    await progress();
    await broker[end]();
    broker = await spawnBroker({ dataDir, port: splitAddress(bootstrap).port });
  }
  await progress();
  const acknowledgedAt: number[] = await java.ask("stopCounting");

  const batches = await storedBatches(bootstrap, topic);
  const stored = batches.flatMap((batch) => batch.records).map(({ value }) => Number(value!.toString()));
  const counted = [...acknowledgedAt.keys()];
  expect(stored).toEqual(counted);
  expect(acknowledgedAt).toEqual(counted);
  // One id and epoch throughout: the broker never made the producer start afresh.
  expect(new Set(batches.map(({ producerId, producerEpoch }) => `${producerId}/${producerEpoch}`)).size).toBe(1);
  expect(new Set(batches.map(({ leaderEpoch }) => leaderEpoch)).size).toBe(5);
});
