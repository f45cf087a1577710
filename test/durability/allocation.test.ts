import { randomBytes } from "node:crypto";
import { statfsSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { KIB, MIB } from "../../src/base/bytes.ts";
import { startBroker } from "../../src/index.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { temporaryFolder } from "../support/folder.ts";
import { append } from "../support/records.ts";
import { WireClient } from "../support/wire-client.ts";

const EXT4 = 0xef53;

test.runIf(statfsSync(tmpdir()).type === EXT4)(
  "a growing segment has blocks beyond its size, but none beyond segment.bytes",
  async () => {
    const dataDir = temporaryFolder();
    const broker = await startBroker({ dataDir, config: { "log.segment.bytes": 16 * MIB } });
    onTestFinished(() => broker.stop());
    const client = await WireClient.connect(broker.bootstrap);
    onTestFinished(() => client.close());
    await client.call(CreateTopics, 7, {
      topics: [{ name: "t", numPartitions: 1, replicationFactor: 1 }],
      timeoutMs: 9000,
    });
    const batch = buildBatch([{ value: randomBytes(255 * KIB + 1000), timestampMs: Date.now() }]);
    const first = () => statSync(join(dataDir, "t-0", `${"0".repeat(20)}.log`));

    for (let count = 0; count < 40; count++) await append(client, "t", batch);
    expect(first().size).toBe(40 * batch.length);
    expect(first().blocks * 512 - first().size).toBeGreaterThan(100 * KIB);
    expect(first().blocks * 512 - first().size).toBeLessThan(MIB);

    for (let count = 0; count < 30; count++) await append(client, "t", batch);
    expect(first().size).toBe(63 * batch.length);
    // The file system's own index of the blocks may take one or two.
    expect(first().blocks * 512).toBeLessThanOrEqual(16 * MIB + 8 * KIB);
  },
);
