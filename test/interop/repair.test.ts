import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { run } from "../support/child.ts";
import { temporaryFolder } from "../support/folder.ts";
import { runKafkaTool } from "../support/kafka.ts";
import { flipInBatch, storeLog, tailraceLog } from "../support/stored-log.ts";

test("Kafka's tools accept a repaired log, and consumers read through its gaps to the end", async () => {
  const dataDir = temporaryFolder();
  const segment = await storeLog(dataDir);
  const lost = [0, 4, 9];
  for (const nth of lost) flipInBatch(segment, nth, 65);
  expect((await tailraceLog("verify", "--repair", dataDir)).code).toBe(0);
  const kept = Array.from({ length: 20 }, (_, offset) => offset).filter((offset) => !lost.includes(offset >> 1));
  const values = kept.map((offset) => `v${offset}`);

  const files = readdirSync(dirname(segment)).filter((name) => name.startsWith("0".repeat(20)));
  const paths = files.map((name) => join(dirname(segment), name)).join();
  const dump = await runKafkaTool("org.apache.kafka.tools.DumpLogSegments", ["--print-data-log", "--files", paths]);
  expect(dump.stdout.match(/(?<=payload: )\S+/g)).toEqual(values);
  expect(dump.stdout + dump.stderr).not.toMatch(/isvalid: false|mismatch|invalid|out of order/i);

  const { bootstrap, stop } = await startBroker({ dataDir });
  onTestFinished(stop);
  const kcat = await run("kcat", ["-C", "-b", bootstrap, "-t", "t", "-o", "beginning", "-e", "-X", "check.crcs=true"]);
  expect(kcat.stdout.trimEnd().split("\n")).toEqual(values);
  expect(kcat.stderr).toContain("at offset 20");
  const java = await runKafkaTool("org.apache.kafka.tools.consumer.ConsoleConsumer", [
    ...`--bootstrap-server ${bootstrap} --topic t --partition 0 --offset earliest`.split(" "),
    `--max-messages=${values.length}`,
  ]);
  expect(java.stdout.trimEnd().split("\n")).toEqual(values);
});
