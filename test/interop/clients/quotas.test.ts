// Kafka's own tools set quotas, and Java's producer keeps to them.
import { expect, test } from "vitest";
import { runKafkaTool } from "../../support/kafka.ts";
import { spawned } from "../../transport/rig.ts";

test("kafka-configs manages quotas, and the Java producer is throttled", async () => {
  const { broker } = await spawned({ "quota.window.num": 2 });
  const configs = async (args: string) =>
    (
      await runKafkaTool("org.apache.kafka.tools.ConfigCommand", [
        "--bootstrap-server",
        broker.bootstrap,
        ...args.split(" "),
      ])
    ).stdout;
  const entity = "--entity-type users --entity-default --entity-type clients --entity-name slow";
  await configs(`--alter ${entity} --add-config producer_byte_rate=100000,request_percentage=500`);
  await configs(`--alter ${entity} --delete-config request_percentage`);
  expect(await configs("--describe --entity-type users --entity-type clients")).toMatch(
    /default user-principal, client-id 'slow' are producer_byte_rate=100000.0\n/,
  );

  const load =
    "--topic t --num-records 500 --record-size 1000 --throughput -1 --print-metrics --command-property client.id=slow";
  const args = ["--bootstrap-server", broker.bootstrap, ...load.split(" ")];
  const { stdout } = await runKafkaTool("org.apache.kafka.tools.ProducerPerformance", args);
  expect(stdout).toContain("500 records sent");
  expect(Number(/produce-throttle-time-max:\S+\s+: ([\d.]+)/.exec(stdout)![1])).toBeGreaterThan(0);
});
