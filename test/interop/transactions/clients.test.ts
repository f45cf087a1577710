// Java and franz-go speak transaction version 2, and librdkafka version 1.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { type BrokerProcess, spawnBroker } from "../../support/broker-process.ts";
import { Child, run } from "../../support/child.ts";
import { temporaryFolder } from "../../support/folder.ts";
import { javaArguments, runKafkaTool } from "../../support/kafka.ts";
import { createTopic, storedBatches } from "../../support/stored.ts";
import { WireClient } from "../../support/wire-client.ts";
import { Producer, readCommitted } from "../../transactions/producer.ts";
import { startFranzGo } from "../clients/program.ts";

const PATIENCE = { timeout: 30_000 };

let broker: BrokerProcess;
beforeAll(async () => void (broker = await spawnBroker()));
afterAll(() => broker?.stop());

/** The outcome of each marker, and whether it raised the epoch of the records before it. */
async function markers(topic: string): Promise<string[]> {
  const batches = await storedBatches(broker.bootstrap, topic);
  return batches.flatMap(({ control, records, producerEpoch }, i) =>
    control ? `${records[0]!.key![3] ? "commit" : "abort"}+${producerEpoch - batches[i - 1]!.producerEpoch}` : [],
  );
}

describe.concurrent("commits, aborts and fences", () => {
  const expected = { fenced: true, values: ["committed", "successor"] };
  const VERSION_2 = ["commit+1", "abort+1", "abort+1", "commit+1"];

  test("Java", async () => {
    await createTopic(broker.bootstrap, "java");
    const source = fileURLToPath(new URL("Transact.java", import.meta.url));
    const { stdout } = await run("java", await javaArguments(source, [broker.bootstrap, "java"]));
    expect(JSON.parse(stdout)).toEqual({ ...expected, offset: 4 });
    expect(await markers("java")).toEqual(VERSION_2);
  });

  test("franz-go", async () => {
    await createTopic(broker.bootstrap, "go");
    const program = await startFranzGo();
    expect(
      await program.ask("transact", { bootstrap: broker.bootstrap, topic: "go" }).finally(() => program.stop()),
    ).toEqual(expected);
    expect(await markers("go")).toEqual(VERSION_2);
  });

  // kcat commits at the end of its input, and aborts if it is stopped first.
  test("librdkafka", async () => {
    await createTopic(broker.bootstrap, "c");
    const common = ["-b", broker.bootstrap, "-t", "c", "-p", "0"];
    const producing = ["-P", ...common, "-X", "transactional.id=c"];
    async function begin(): Promise<Child> {
      const count = async () =>
        (await storedBatches(broker.bootstrap, "c")).flatMap((batch) => (batch.control ? [] : batch.records)).length;
      const before = await count();
      const child = new Child("kcat", producing);
      // It reads whole blocks, and would die without an abort if it were stopped with lines in hand.
      child.process.stdin.write(`${"x".repeat(127)}\n`.repeat(128));
      await expect.poll(count, PATIENCE).toBe(before + 128);
      return child;
    }
    await run("kcat", producing, { input: "committed\n" });
    const stopped = await begin();
    stopped.process.kill("SIGTERM");
    stopped.process.stdin.end();
    await stopped.exited;
    const old = await begin();
    await run("kcat", producing, { input: "successor\n" });
    old.process.stdin.end();
    expect((await old.exited).code).not.toBe(0);
    expect(old.stderr).toMatch(/fenced|old epoch/);
    await expect.poll(() => markers("c")).toEqual(["commit+0", "abort+0", "abort+1", "commit+0"]);
    const { stdout } = await run("kcat", ["-C", "-e", "-q", ...common, "-X", "isolation.level=read_committed"]);
    expect(stdout).toBe("committed\nsuccessor\n");
  });
});

test("kafka-transactions finds and aborts a hung transaction, and kafka-dump-log reads what is stored", async () => {
  const dataDir = temporaryFolder();
  const own = await spawnBroker({
    dataDir,
    config: { "transaction.partition.verification.enable": false, "transaction.state.log.num.partitions": 1 },
  });
  const client = await WireClient.connect(own.bootstrap);
  onTestFinished(() => client.close().then(() => own.kill()));
  const tool = async (args: string) =>
    (
      await runKafkaTool("org.apache.kafka.tools.TransactionsCommand", [
        "--bootstrap-server",
        own.bootstrap,
        ...args.split(" "),
      ])
    ).stdout;
  await createTopic(own.bootstrap, "t");
  const [hung, open] = [await Producer.start(client, "hung", 1), await Producer.start(client, "open", 2)];
  await hung.produce("never added", [["t", 0]], { timestampMs: Date.now() - 3_600_000 });
  await open.produce("kept", [["t", 0]], { timestampMs: Date.now() - 3_600_000 });

  const [list, described, producers, hanging] = await Promise.all([
    tool("list"),
    tool("describe --transactional-id open"),
    tool("describe-producers --topic t --partition 0"),
    tool("find-hanging --broker-id 1"),
  ]);
  const rows = (table: string) =>
    table
      .trim()
      .split("\n")
      .slice(1)
      .map((row) => row.trim().split(/\s+/));
  expect(rows(list).sort((a, b) => a[0]!.localeCompare(b[0]!))).toEqual([
    ["hung", "1", "0", "Empty"],
    ["open", "1", "1", "Ongoing"],
  ]);
  expect(described).toMatch(/open\s+1\s+0\s+Ongoing\s+60000\s.*t-0/);
  expect(rows(producers).map((row) => [row[0], row.at(-1)])).toEqual([
    ["0", "0"],
    ["1", "1"],
  ]);
  expect(rows(hanging).map((row) => row.slice(0, 3))).toEqual([["t", "0", "0"]]);
  await tool("abort --topic t --partition 0 --start-offset 0");
  await open.end(true);
  await expect.poll(() => readCommitted(client, ["t", 0])).toEqual(["kept"]);

  const dump = async (folder: string, suffix: string, ...args: string[]) => {
    const directory = join(dataDir, folder);
    const files = readdirSync(directory)
      .filter((name) => name.endsWith(suffix))
      .map((name) => join(directory, name));
    const { stdout, stderr } = await runKafkaTool("org.apache.kafka.tools.DumpLogSegments", [
      "--files",
      files.join(),
      ...args,
    ]);
    expect(stderr).toBe("");
    return stdout;
  };
  await own.stop();
  const [log, index, states] = await Promise.all([
    dump("t-0", ".log", "--print-data-log"),
    dump("t-0", ".txnindex"),
    dump("__transaction_state-0", ".log", "--transaction-log-decoder"),
  ]);
  expect(log.match(/endTxnMarker: \w+/g)).toEqual(["endTxnMarker: ABORT", "endTxnMarker: COMMIT"]);
  expect(index).toContain("producerId: 0 firstOffset: 0 lastOffset: 2 lastStableOffset: 1");
  expect(states.match(/(?<="transactionStatus":")\w+/g)).toEqual([
    "Empty",
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "CompleteCommit",
  ]);
});
