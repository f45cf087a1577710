// Directories that real Kafkas wrote. Java's client must see the same on both sides.
import { copyFileSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "vitest";
import { Client } from "../../../src/client.ts";
import { fingerprint, tailraceImport } from "../../import/command.ts";
import { spawnBroker } from "../../support/broker-process.ts";
import { run } from "../../support/child.ts";
import { freeAddresses, javaArguments, startKafka } from "../../support/kafka.ts";
import { tailraceLog } from "../../support/stored-log.ts";

const SECURITY = {
  "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
  "super.users": "User:ANONYMOUS",
};
const BRISK = {
  "offsets.topic.num.partitions": 3,
  "transaction.state.log.num.partitions": 2,
  "share.coordinator.state.topic.num.partitions": 1,
  "share.coordinator.state.topic.replication.factor": 1,
  "group.initial.rebalance.delay.ms": 0,
  "log.cleaner.backoff.ms": 50,
  "log.cleaner.dedupe.buffer.size": 2_000_000,
  "log.initial.task.delay.ms": 0,
  "log.flush.start.offset.checkpoint.interval.ms": 100,
  "metadata.log.max.record.bytes.between.snapshots": 2048,
};

async function java(...args: string[]): Promise<string> {
  const source = join(import.meta.dirname, "Migrate.java");
  return (await run("java", await javaArguments(source, args), { timeoutMs: 170_000 })).stdout;
}

/** What `writeLegacy` in Migrate.java writes. */
function legacyLines(): string[] {
  return Array.from({ length: 24 }, (_, i) => {
    const offset = 3 * (i >> 1) + (i & 1);
    const time = ["-1 CreateTime", `${1000 + offset} CreateTime`, "777 LogAppendTime"][i >> 3];
    return `legacy ${offset} ${time} ${i & 1 ? ["none", "gzip", "snappy", "lz4"][(i >> 1) % 4] : null} v${offset}`;
  });
}

test.concurrent.for([
  { name: "4.4, stopped cleanly", suffix: "-4", pom: undefined, ending: "stop" },
  { name: "3.9, killed", suffix: "", pom: join(import.meta.dirname, "kafka-3.pom.xml"), ending: "kill" },
] as const)("Kafka $name", { timeout: 600_000 }, async ({ suffix, pom, ending }, { expect, onTestFinished }) => {
  const home = mkdtempSync(join(tmpdir(), "tailrace-import-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const sources = ["data", "more", "metadata"].map((name) => join(home, name));
  const places = { "node.id": 7, "log.dirs": sources.slice(0, 2).join(), "metadata.log.dir": sources[2]! };
  const kafka = await startKafka({ dataDir: home, pom, config: { ...SECURITY, ...BRISK, ...places } });
  onTestFinished(() => kafka.kill());
  const before = await java(kafka.bootstrap, `fill${suffix}`, join(home, "legacy.log"));
  expect(before).toContain("transaction Ongoing");
  const dataDir = join(home, "tailrace");
  expect((await tailraceImport(sources, dataDir)).stderr).toContain("in use by a running broker");
  await kafka[ending]();

  const legacy = sources.find((path) => readdirSync(path).includes("legacy-0"))!;
  copyFileSync(join(home, "legacy.log"), join(legacy, "legacy-0", `${"0".repeat(20)}.log`));
  expect(readdirSync(join(home, "metadata/__cluster_metadata-0")).join()).toMatch(/[1-9]\d*-\d{10}\.checkpoint/);
  const untouched = sources.map(fingerprint);
  expect(await tailraceImport(sources.slice(1), dataDir)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("LOST"),
  });
  const imported = await tailraceImport(sources, dataDir);
  expect(imported, imported.stderr).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Unfinished transactions.*\n  payer/),
  });
  expect(/Share groups.*\n  sharing/.test(imported.stdout)).toBe(suffix === "-4");
  expect(sources.map(fingerprint)).toEqual(untouched);
  expect((await tailraceLog("verify", dataDir)).stdout).toMatch(/^\d+ partitions.*no damage/);

  const [secured] = await freeAddresses(1);
  const listeners = `PLAINTEXT://127.0.0.1:0,SASL_PLAINTEXT://${secured}`;
  const broker = await spawnBroker({
    dataDir,
    config: { ...SECURITY, listeners, "sasl.enabled.mechanisms": "SCRAM-SHA-512" },
  });
  onTestFinished(() => broker.kill());
  const [after, resumed] = (await java(broker.bootstrap, `resume${suffix}`)).split("---\n");
  expect(after).toBe(before);
  expect(resumed!.trim().split("\n")).toEqual([
    "classic resumes at 3000",
    ...(suffix ? ["modern resumes at 4000"] : []),
    "paid [round 0, round 1, round 3, round 4, round 6, round 7, after the move]",
    ...legacyLines(),
  ]);
  const alice = new Client({
    bootstrap: secured!,
    sasl: { mechanism: "SCRAM-SHA-512", username: "alice", password: "alice-secret" },
  });
  onTestFinished(() => alice.close());
  expect(await alice.admin.listTopics()).toEqual(["paid"]);
  await broker.stop();
  expect(broker.output()).not.toMatch(/ERROR|Rebuilding/i);
});
