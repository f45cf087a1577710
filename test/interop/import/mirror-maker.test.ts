// MirrorMaker 2 from a real Kafka, with the settings that the manual prints.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Client, string } from "../../../src/client.ts";
import { spawnBroker } from "../../support/broker-process.ts";
import { Child, REPO_ROOT } from "../../support/child.ts";
import { javaArguments, QUICK_JVM, startKafka } from "../../support/kafka.ts";
import { storedBatches } from "../../support/stored.ts";
import { temporaryFolder } from "../../support/folder.ts";

const PATIENCE = { timeout: 240_000, interval: 250 };
const FEW_PARTITIONS = { "offsets.topic.num.partitions": 1, "transaction.state.log.num.partitions": 1 };

test(
  "MirrorMaker 2 copies records and settings, and a group goes on at its translated offset",
  { timeout: 600_000 },
  async () => {
    const [kafka, broker] = await Promise.all([startKafka({ config: FEW_PARTITIONS }), spawnBroker()]);
    onTestFinished(() => Promise.all([kafka.stop(), broker.kill()]).then(() => {}));
    const [from, to] = [kafka, broker].map(({ bootstrap }) => new Client({ bootstrap })) as [Client, Client];
    onTestFinished(() => Promise.all([from.close(), to.close()]).then(() => {}));
    await from.admin.createTopics([{ name: "orders", partitions: 1, configs: { "retention.ms": 987654321 } }]);

    // Aborted records and markers take up offsets in Kafka that the copy lacks.
    const payer = from.producer({ value: string, transactionalId: "payer" });
    await payer
      .transaction(async (it) => {
        await it.send({ topic: "orders", value: "aborted" });
        throw new Error("abort");
      })
      .catch(() => {});
    const producer = from.producer({ value: string });
    const values = Array.from({ length: 100 }, (_, i) => `order ${i}`);
    const send = (some: string[]) => Promise.all(some.map((value) => producer.send({ topic: "orders", value })));
    const take = async (client: Client, count: number) => {
      const consumer = client.consumer({ topics: ["orders"], group: "billing", value: string });
      const taken = [];
      for await (const { value } of consumer) if (taken.push(value) === count) break;
      await consumer.close();
      return taken;
    };
    await send(values.slice(0, 60));
    await from.admin.setGroupOffsets("billing", [{ topic: "orders", partition: 0, offset: 62 }]);

    const settings = /```properties\n(.*?)```/s.exec(readFileSync(join(REPO_ROOT, "docs/migrating.md"), "utf8"))![1]!;
    const path = join(temporaryFolder(), "mm2.properties");
    writeFileSync(
      path,
      settings.replace("kafka.example:9092", kafka.bootstrap).replace("tailrace.example:9092", broker.bootstrap),
    );
    const pom = join(import.meta.dirname, "mirror-maker.pom.xml");
    const main = "org.apache.kafka.connect.mirror.MirrorMaker";
    const mirror = new Child("java", await javaArguments(main, [path, "--clusters", "tailrace"], QUICK_JVM, pom));
    onTestFinished(async ({ task }) => {
      await mirror.end("SIGKILL");
      if (task.result?.state === "fail") console.error(mirror.output.slice(-5000));
    });

    await expect
      .poll(() => to.admin.groupOffsets("billing"), PATIENCE)
      .toMatchObject([{ topic: "orders", offset: 60 }]);
    await send(values.slice(60));
    const copied = async () =>
      (await storedBatches(broker.bootstrap, "orders")).flatMap((it) => it.records.map(({ value }) => String(value)));
    await expect.poll(copied, PATIENCE).toEqual(values);
    await mirror.end("SIGKILL");
    expect(await take(to, 40)).toEqual(values.slice(60));
    expect(mirror.output).not.toContain("ERROR");
    expect((await to.admin.describeConfigs([{ type: "topic", name: "orders" }]))[0]).toContainEqual(
      expect.objectContaining({ name: "retention.ms", value: "987654321" }),
    );
  },
);
