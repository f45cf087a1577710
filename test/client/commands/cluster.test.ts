import { expect, it } from "vitest";
import { Client } from "../../../src/client.ts";
import { eventually, isKafka, unique, useCluster } from "../rig/brokers.ts";
import { commandsFor, numbered } from "./tailrace.ts";

const site = useCluster();
const { ok, json, attempt, start } = commandsFor(site);

/** A topic with one replica of each partition, all on broker 1. */
async function lopsided(partitions: number) {
  const client = new Client({ bootstrap: site.bootstrap });
  const name = unique("t");
  await client.admin.createTopics([{ name, assignments: Array.from({ length: partitions }, () => [1]) }]);
  await client.close();
  return name;
}

const partitionsOf = async (topic) => (await json(`topics describe ${topic}`))[0].partitions;

async function throttles(topic) {
  const entries = [
    ...(await json(`configs describe --topic ${topic}`)),
    ...(await json("configs describe --broker 1")),
  ];
  return entries.map(({ name }) => name).filter((name) => name.includes("throttled"));
}

it("shows a plan, carries it out under a throttle, and clears the throttle", async () => {
  const topic = await lopsided(6);
  await ok(`produce ${topic} --key-separator :`, numbered(0, 60).replace(/\d+/g, "$&:$&"));
  await site.inSync();
  expect(await ok("cluster rebalance --dry-run")).toMatch(/TOPIC +PARTITION +FROM +TO[^]*nothing has changed/);
  expect((await partitionsOf(topic)).map((it) => it.leader)).toEqual([1, 1, 1, 1, 1, 1]);

  expect(await json("cluster rebalance --throttle 10MB/s")).toMatchObject({ state: "done" });
  await eventually(async () => {
    const loads = (await json("cluster status")).brokers.map((it) => it.replicas);
    expect(Math.max(...loads) - Math.min(...loads)).toBeLessThanOrEqual(1);
    expect(await throttles(topic)).toEqual([]);
  });
  expect((await ok(`consume ${topic} --to-end`)).split("\n").sort()).toEqual(numbered(0, 60).split("\n").sort());
  expect((await json("cluster rebalance --dry-run")).moves).toEqual([]);
  await ok(`topics delete ${topic}`);
});

it("keeps the throttle at Ctrl-C, and cancels", async () => {
  const topic = await lopsided(3);
  for (const partition of [0, 1, 2])
    await ok(`produce ${topic} --partition ${partition}`, `${"x".repeat(99_999)}\n`.repeat(50));
  const rebalance = start("cluster rebalance --throttle 1kB/s");
  await rebalance.printed(/moves? done/);
  expect(await rebalance.end("SIGINT")).toMatchObject({ code: 130 });
  expect(rebalance.stderr).toContain("tailrace cluster wait");
  expect(await throttles(topic)).toHaveLength(4);
  expect(await attempt("cluster rebalance")).toMatchObject({ code: 1, stderr: expect.stringContaining("under way") });

  expect((await json("cluster cancel")).cancelled).not.toEqual([]);
  await eventually(async () => {
    expect((await partitionsOf(topic)).map((it) => it.replicas)).toEqual([[1], [1], [1]]);
    expect(await throttles(topic)).toEqual([]);
  });
  await ok(`topics delete ${topic}`);
});

it("reports a broker that is down, and plans no drain that loses replicas unasked", async () => {
  const topic = await site.createTopic();
  await site.inSync();
  await site.kill(3);
  await eventually(async () => {
    const { code, stdout } = await attempt("cluster status --json --timeout 2s");
    expect(code).toBe(3);
    expect(JSON.parse(stdout)).toMatchObject({
      problems: expect.arrayContaining(["Broker 3 is down."]),
      underReplicated: expect.arrayContaining([`${topic}:0`]),
    });
  });
  expect((await attempt("cluster rebalance")).stderr).toContain("Broker 3 is down");
  expect((await attempt("cluster remove 3")).stderr).toContain("cluster drain 3");
  expect((await attempt("cluster drain 3")).stderr).toContain("--allow-fewer-replicas");
});

// It changes every topic, and Kafka's cluster is shared with other files.
it.skipIf(isKafka)("drains a broker and removes it", async () => {
  const topic = await lopsided(2);
  await ok(`produce ${topic} --partition 1`, numbered(0, 5));
  await site.inSync();
  await ok("cluster drain 1 --allow-fewer-replicas --no-wait");
  await ok("cluster wait");
  expect((await partitionsOf(topic)).map((it) => it.replicas).sort()).toEqual([[2], [3]]);
  expect(await ok(`consume ${topic} --to-end`)).toBe(numbered(0, 5));
  expect((await attempt("cluster remove 1")).stderr).toContain("stop it first");
  await site.kill(1);
  await eventually(() => ok("cluster remove 1"));
  await eventually(async () => expect((await json("cluster status")).brokers.map((it) => it.nodeId)).toEqual([2, 3]));
});
