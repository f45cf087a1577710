// format-1-tiered is a data directory and the bucket that its broker filled. It is never regenerated.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { listOffset } from "../simulation/workload/requests.ts";
import { WireClient } from "../support/wire-client.ts";
import { readCommitted } from "../transactions/producer.ts";

test("a bucket of format 1 is read whole, with its aborted transaction and its times", async () => {
  const root = mkdtempSync(join(tmpdir(), "tailrace-stored-"));
  cpSync(new URL("format-1-tiered", import.meta.url), root, { recursive: true });
  const config = { "remote.log.storage.url": pathToFileURL(join(root, "bucket")).href };
  const broker = await startBroker({ dataDir: join(root, "data"), config });
  const client = await WireClient.connect(broker.bootstrap);
  onTestFinished(async () => {
    await client.close();
    await broker.stop();
    rmSync(root, { recursive: true });
  });
  expect(await readCommitted(client, ["orders", 0])).toEqual(["committed", "uploaded"]);
  // Only its markers have times.
  const orders = { topic: { name: "orders", id: "" }, index: 0 };
  expect(await listOffset(client, orders, 1_798_794_722_060)).toMatchObject({
    offset: 3,
    timestamp: 1_798_794_722_067,
  });
});
