import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../../src/protocol/records/build.ts";
import { createTopic } from "../../simulation/workload/requests.ts";
import { spawnBroker } from "../../support/broker-process.ts";
import { Child } from "../../support/child.ts";
import { javaArguments } from "../../support/kafka.ts";
import { splitAddress, WireClient } from "../../support/wire-client.ts";
import { readCommitted } from "../../transactions/producer.ts";

const WORDS = ["ash", "birch", "cedar", "elm", "fir", "oak", "yew"];
const PARTITIONS = [0, 1];
const KILLS = ["broker", "application", "broker", "both", "application"];
const PATIENCE_MS = 90_000;

test(
  "Kafka Streams counts exactly once while the broker and the application are killed",
  { timeout: 300_000 },
  async () => {
    const home = mkdtempSync(join(tmpdir(), "streams-"));
    const dataDir = join(home, "broker");
    let broker = await spawnBroker({ dataDir });
    const { bootstrap } = broker;
    let client = await WireClient.connect(bootstrap);
    for (const name of ["words", "counts"]) await createTopic(client, name, PARTITIONS.length);
    const args = await javaArguments(fileURLToPath(new URL("Count.java", import.meta.url)), [
      bootstrap,
      join(home, "state"),
    ]);
    let application = new Child("java", args);
    onTestFinished(async () => {
      await Promise.all([application.end("SIGKILL"), client.close(), broker.kill()]);
      rmSync(home, { recursive: true });
    });

    let rounds = 0;
    /** Each word once in each partition. */
    async function feed(): Promise<void> {
      const records = buildBatch(
        WORDS.map((value) => ({ value })),
        { timestampMs: Date.now() },
      );
      const topicData = [{ name: "words", partitionData: PARTITIONS.map((index) => ({ index, records })) }];
      const { responses } = await client.call(Produce, 12, { acks: -1, timeoutMs: 30_000, topicData });
      expect(responses[0]!.partitionResponses).toMatchObject(PARTITIONS.map(() => ({ error: 0 })));
      rounds++;
    }
    const updates = async () =>
      (await Promise.all(PARTITIONS.map((index) => readCommitted(client, ["counts", index])))).flat();

    /** Keeps the application at work, if asked to, until it has committed that many updates. */
    async function until(count: number, feeding: boolean): Promise<void> {
      for (const deadlineMs = Date.now() + PATIENCE_MS; (await updates()).length < count;) {
        if (application.stderr.includes("A stream thread failed.") || Date.now() > deadlineMs) {
          throw new Error(`The application has stopped counting:\n${application.output.slice(-6000)}`);
        }
        for (let i = 0; i < 10; i++) await Promise.all([feeding && feed(), sleep(20)]);
      }
    }
    const fedCount = () => rounds * PARTITIONS.length * WORDS.length;

    for (const victim of KILLS) {
      await until(fedCount() + 1, true);
      // Some of this is in an open transaction when the kill comes.
      for (let i = 0; i < 5; i++) await Promise.all([feed(), sleep(10)]);
      await Promise.all([victim !== "broker" && application.end("SIGKILL"), victim !== "application" && broker.kill()]);
      if (victim !== "application") {
        await client.close();
        broker = await spawnBroker({ dataDir, port: splitAddress(bootstrap).port });
        client = await WireClient.connect(bootstrap);
      }
      if (victim !== "broker") application = new Child("java", args);
    }
    await feed();
    await until(fedCount(), false);
    await sleep(1000);

    // Each word's count goes 1, 2, 3 and so on, so each number is there once for each word.
    const expected = Array.from({ length: fedCount() }, (_, i) => Math.floor(i / WORDS.length) + 1);
    expect((await updates()).map(Number).sort((a, b) => a - b)).toEqual(expected);
  },
);
