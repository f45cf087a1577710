// Kafka's own tools for moving partitions, electing leaders and removing brokers, against three brokers.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, Rig } from "../../cluster/rig.ts";
import { runKafkaTool } from "../../support/kafka.ts";

/** A JVM's start may starve the brokers in this process for a while. */
const PATIENT = { "broker.session.timeout.ms": 6000 };

async function tool(rig: Rig, name: string, ...args: string[]): Promise<string> {
  const server = ["--bootstrap-server", rig.cluster.brokers[1]!.bootstrap];
  return (await runKafkaTool(`org.apache.kafka.tools.${name}`, [...args, ...server])).stdout;
}

test("kafka-reassign-partitions moves a partition under a throttle, which it then raises and clears", async () => {
  const rig = await Rig.start(PATIENT);
  await rig.createTopic("t", [1, 2]);
  for (let i = 0; i < 40; i++) await rig.write(1, "t", [String(i).padEnd(100_000)]);
  const plan = join(rig.dataDir, "plan.json");
  writeFileSync(plan, JSON.stringify({ version: 1, partitions: [{ topic: "t", partition: 0, replicas: [3, 2] }] }));
  const reassign = (...args: string[]) => tool(rig, "reassign.ReassignPartitionsCommand", ...args);
  const withPlan = (...args: string[]) => reassign("--reassignment-json-file", plan, ...args);

  expect(await withPlan("--execute", "--throttle", "10000")).toContain("Successfully started");
  expect(await reassign("--list")).toContain("t-0: replicas: 3,2,1. adding: 3. removing: 1.");
  await withPlan("--execute", "--additional", "--throttle", "100000000");
  expect(await rig.untilIsr("t", [2, 3])).toBe(3);
  expect(await withPlan("--verify")).toMatch(/t-0 is completed[^]*Clearing broker-level throttles/);
  expect((await rig.fetch(3, "t", 39)).values).toEqual(["39".padEnd(100_000)]);
});

test("kafka-leader-election restores a preferred leader, and kafka-cluster removes a dead broker", async () => {
  const rig = await Rig.start(PATIENT);
  await rig.createTopic("t");
  await rig.cluster.kill(1);
  await rig.cluster.restart(1);
  expect(await rig.untilIsr("t", [1, 2, 3])).not.toBe(1);
  const elected = await tool(rig, "LeaderElectionCommand", "--election-type", "preferred", "--all-topic-partitions");
  expect(elected).toContain("Successfully completed leader election (PREFERRED) for partitions t-0");
  expect((await rig.stateOf("t", 2)).leaderId).toBe(1);

  await rig.cluster.kill(3);
  await rig.untilIsr("t", [1, 2]);
  expect(await tool(rig, "ClusterTool", "unregister", "--id", "3")).toContain("Broker 3 is no longer registered.");
  await eventually(async () => expect((await rig.stateOf("t", 1)).replicaNodes).toEqual([1, 2]));
});
