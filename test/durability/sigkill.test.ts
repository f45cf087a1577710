import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { auditPartition } from "../simulation/workload/audit.ts";
import { Catalog } from "../simulation/workload/catalog.ts";
import { Producer } from "../simulation/workload/producer.ts";
import { Random } from "../simulation/world/random.ts";
import { spawnBroker } from "../support/broker-process.ts";
import { ConnectionClosedError, WireClient } from "../support/wire-client.ts";

const KILLS = Number(process.env.SIGKILL_ROUNDS ?? 3);
/** Bounds the test's memory if a kill comes late. */
const MOST_REQUESTS = 3000;

test.each([
  { durability: "disk", partitionCount: 2, perRequest: 2, largestBytes: 400_000 },
  { durability: "page-cache", partitionCount: 2, perRequest: 2, largestBytes: 400_000 },
  { durability: "disk", partitionCount: 200, perRequest: 30, largestBytes: 2000 },
  { durability: "page-cache", partitionCount: 200, perRequest: 30, largestBytes: 2000 },
])(
  "SIGKILL under load loses no acknowledged record: $durability, $partitionCount partitions",
  { timeout: KILLS * 15_000 },
  async ({ durability, partitionCount, perRequest, largestBytes }) => {
    const dataDir = mkdtempSync(join(tmpdir(), "tailrace-"));
    let broker = await spawnBroker({ dataDir });
    onTestFinished(async () => {
      await broker.kill();
      rmSync(dataDir, { recursive: true, force: true });
    });
    const random = new Random(partitionCount);
    const catalog = new Catalog();
    let client = await WireClient.connect(broker.bootstrap);
    const { partitions } = await catalog.create(client, "events", partitionCount, {
      durability,
      "segment.bytes": 2 ** 20,
    });
    const promised = () => partitions.reduce((sum, partition) => sum + partition.promisedEnd, 0);
    let requestsLeft = 0;
    let markUnderWay = () => {};
    const load = {
      partitions: () => random.shuffled(partitions).slice(0, perRequest),
      batchBytes: () => random.magnitude(10, largestBytes),
      nowMs: Date.now,
      pause() {
        if (--requestsLeft === 0) markUnderWay();
        return undefined;
      },
    };
    // The plain producers mix acks=1 with acks=all.
    const producers = [true, false, false].map((idempotent) => new Producer(idempotent, random, load));

    for (let kill = 0; kill < KILLS; kill++) {
      const promisedBefore = promised();
      requestsLeft = random.integer(30, 150);
      const underWay = new Promise<void>((resolve) => (markUnderWay = resolve));
      const running = Promise.all(
        producers.map(async (producer) => {
          const run = producer.run(await WireClient.connect(broker.bootstrap), MOST_REQUESTS);
          await expect(run).rejects.toBeInstanceOf(ConnectionClosedError);
        }),
      );
      await Promise.race([underWay, running]);
      await sleep(random.integer(0, 10));
      await broker.kill();
      await running;
      expect(promised()).toBeGreaterThan(promisedBefore);

      broker = await spawnBroker({ dataDir });
      client = await WireClient.connect(broker.bootstrap);
      await catalog.reconcile(client);
      await Promise.all(partitions.map((partition) => auditPartition(client, partition, random)));
      expect(broker.output()).not.toMatch(/damaged|error/i);
    }
  },
);
