// Kafka Connect in distributed mode, with its own topics on three brokers.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Child } from "../../support/child.ts";
import { startBrokers } from "../../support/either-broker.ts";
import { freeAddresses, javaArguments, QUICK_JVM } from "../../support/kafka.ts";
import { temporaryFolder } from "../../support/folder.ts";

const PATIENCE = { timeout: 120_000, interval: 250 };
const STRINGS = "org.apache.kafka.connect.storage.StringConverter";

async function startWorker(folder: string, bootstrap: string) {
  const [address] = await freeAddresses(1);
  const settings = {
    "bootstrap.servers": bootstrap,
    "group.id": "connect",
    listeners: `http://${address}`,
    "key.converter": STRINGS,
    "value.converter": STRINGS,
    "config.storage.topic": "connect-configs",
    "offset.storage.topic": "connect-offsets",
    "status.storage.topic": "connect-status",
    "exactly.once.source.support": "enabled",
    "consumer.isolation.level": "read_committed",
    "offset.flush.interval.ms": 500,
    "scheduled.rebalance.max.delay.ms": 0,
    "plugin.discovery": "service_load",
  };
  const path = join(folder, `${address!.split(":")[1]}.properties`);
  writeFileSync(
    path,
    Object.entries(settings)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(""),
  );
  const pom = join(import.meta.dirname, "connect.pom.xml");
  const child = new Child(
    "java",
    await javaArguments("org.apache.kafka.connect.cli.ConnectDistributed", [path], QUICK_JVM, pom),
  );
  onTestFinished(async ({ task }) => {
    await child.end("SIGKILL");
    if (task.result?.state === "fail") console.error(child.output.slice(-5000));
  });
  /** Asks until the answer is a success: a worker refuses while it starts or rebalances. */
  const ask = async (method: string, route: string, body?: object) => {
    let answer: any;
    await expect
      .poll(async () => {
        const headers = { "content-type": "application/json" };
        const response = await fetch(`http://${address}${route}`, { method, headers, body: JSON.stringify(body) });
        answer = await response.json();
        return response.ok || answer;
      }, PATIENCE)
      .toBe(true);
    return answer;
  };
  await ask("GET", "/health");
  return { address, ask, stop: () => child.end("SIGTERM") };
}

test(
  "a second worker takes over an exactly-once source and a sink at their offsets",
  { timeout: 600_000 },
  async () => {
    const brokers = await startBrokers(3);
    onTestFinished(() => brokers.stop());
    const folder = temporaryFolder();
    const [source, sink] = [join(folder, "source.txt"), join(folder, "sink.txt")];
    const lines = (from: number) => Array.from({ length: 100 }, (_, i) => `line ${from + i}\n`).join("");
    const copied = () => expect.poll(() => readFileSync(sink, "utf8"), PATIENCE).toBe(readFileSync(source, "utf8"));
    writeFileSync(source, lines(0));

    const first = await startWorker(folder, brokers.bootstrap);
    await first.ask("PUT", "/connectors/in/config", {
      "connector.class": "FileStreamSource",
      file: source,
      topic: "lines",
      "exactly.once.support": "required",
      "topic.creation.default.partitions": 1,
      "topic.creation.default.replication.factor": 3,
    });
    await first.ask("PUT", "/connectors/out/config", {
      "connector.class": "FileStreamSink",
      file: sink,
      topics: "lines",
    });
    const [second] = await Promise.all([startWorker(folder, brokers.bootstrap), copied()]);
    await first.stop();
    appendFileSync(source, lines(100));
    await copied();

    for (const name of ["in", "out"]) {
      await expect
        .poll(async () => (await second.ask("GET", `/connectors/${name}/status`)).tasks, PATIENCE)
        .toMatchObject([{ state: "RUNNING", worker_id: second.address }]);
    }
    await expect
      .poll(async () => (await second.ask("GET", "/connectors/out/offsets")).offsets[0].offset.kafka_offset, PATIENCE)
      .toBeGreaterThan(200);
  },
);
