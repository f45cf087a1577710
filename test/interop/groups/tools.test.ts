// Kafka's command-line tools for groups. The tests build on each other.
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { partitionFor } from "../../../src/coordination/coordinator.ts";
import { runKafkaTool } from "../../support/kafka.ts";
import { PARTITIONS, startSite, TOPIC } from "./site.ts";

const TOOLS = {
  "kafka-console-consumer": "org.apache.kafka.tools.consumer.ConsoleConsumer",
  "kafka-consumer-groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
  "kafka-consumer-perf-test": "org.apache.kafka.tools.ConsumerPerformance",
};

let site: Awaited<ReturnType<typeof startSite>>;
beforeAll(async () => {
  site = await startSite();
  await site.write();
  await site.write();
});
afterAll(() => site?.stop());

async function tool(name: keyof typeof TOOLS, args: string) {
  return (await runKafkaTool(TOOLS[name], [...args.split(" "), "--bootstrap-server", site.bootstrap])).stdout;
}

test.each(["classic", "consumer"])("kafka-console-consumer, with the %s protocol", async (protocol) => {
  const group = `--group ${protocol} --command-property group.protocol=${protocol}`;
  const printed = await tool(
    "kafka-console-consumer",
    `--topic ${TOPIC} --from-beginning --max-messages ${2 * PARTITIONS} ${group}`,
  );
  expect(new Set(printed.match(/^\d-\d$/gm)).size).toBe(2 * PARTITIONS);
});

test("kafka-consumer-groups", async () => {
  const groups = (args: string) => tool("kafka-consumer-groups", args);
  await site.write();
  const described = await groups("--describe --all-groups");
  for (const group of ["classic", "consumer"]) expect(described).toMatch(new RegExp(`${group} +${TOPIC} +5 +2 +3 +1 `));
  await groups(`--reset-offsets --all-groups --topic ${TOPIC} --to-offset 1 --execute`);
  expect(await groups(`--delete-offsets --group consumer --topic ${TOPIC}:0`)).toMatch(/events +0 +Successful/);
  const reset = await groups("--describe --group consumer");
  expect(reset).toMatch(/events +5 +1 +3 +2 /);
  expect(reset).not.toMatch(/events +0 /);
  expect(await groups("--delete --group classic")).toContain("successful");
  expect((await groups("--list --state --type")).trim().split("\n").slice(1)).toEqual([
    expect.stringMatching(/^consumer +Consumer +Empty/),
  ]);
});

test("kafka-consumer-perf-test", async () => {
  const printed = await tool("kafka-consumer-perf-test", `--topic ${TOPIC} --num-records ${3 * PARTITIONS}`);
  expect(printed.trim().split("\n").at(-1)!.split(", ")[4]).toBe(String(3 * PARTITIONS));
});

test("kafka-dump-log decodes every kind of record that the groups left", async () => {
  const files = ["classic", "consumer"].map((group) =>
    join(site.dataDir, `__consumer_offsets-${partitionFor(group, 50)}`, "00000000000000000000.log"),
  );
  const { stdout, stderr } = await runKafkaTool("org.apache.kafka.tools.DumpLogSegments", [
    "--offsets-decoder",
    "--files",
    files.join(),
  ]);
  expect(stdout + stderr).not.toMatch(/Error|Unknown|Exception/);
  for (const type of [1, 2, 3, 5, 6, 7, 8])
    expect(stdout).toMatch(new RegExp(`key: \\{"type":"${type}".* payload: \\{"version"`));
  expect(stdout).toContain('"protocolType":"consumer","generation":1,"protocol":"range"');
  expect(stdout).toContain(`"subscribedTopicNames":["${TOPIC}"]`);
});
