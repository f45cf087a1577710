import { expect, test } from "vitest";
import { clusterSite, eventually } from "./site.ts";

const GROUPS = "abcdefghijkl".split("");

/** A record and an offset before it in each of three partitions, the first of them only on broker 3. */
async function busySite() {
  const site = await clusterSite();
  const assignments = [[3], [2], [1]];
  await site.admin.createTopics([
    { name: "t", assignments },
    { name: "safe", assignments: [[3, 2, 1]] },
  ]);
  const places = [0, 1, 2].map((partition) => ({ topic: "t", partition, offset: 0 }));
  await site.client
    .producer()
    .send(
      [...places, { topic: "safe", partition: 0 }].map(({ topic, partition }) => ({ topic, partition, value: "v" })),
    );
  for (const group of GROUPS) await site.admin.setGroupOffsets(group, places);
  return site;
}

const messagesOf = ({ concerns }) => concerns.map(({ message }) => message).filter((it) => !it.includes("% full"));

test("any broker shows the whole cluster, also after one has died", async () => {
  const { nodes, get, read, running } = await busySite();
  for (const node of nodes) {
    await eventually(async () => {
      expect((await node.get("/topics")).items).toMatchObject([{ records: 1 }, { records: 3 }]);
      expect(await node.get("/groups")).toMatchObject({
        missing: null,
        items: GROUPS.map((name) => ({ name, lag: 3 })),
      });
      expect((await node.get("/topics/safe/partitions")).items[0].replicas.map((it) => it.endOffset)).toEqual([
        1, 1, 1,
      ]);
      expect(messagesOf(await node.get("/cluster"))).toEqual([]);
    });
  }
  await running.kill(3);
  await eventually(async () => {
    const cluster = await get("/cluster");
    expect(cluster.brokers.map(({ state }) => state)).toEqual(["up", "up", "down"]);
    expect(messagesOf(cluster)).toEqual([
      "Broker 3 is down.",
      "Topic t has 1 partition without a leader.",
      "Topic safe has 1 partition with a replica out of sync.",
      "Topic __consumer_offsets has 6 partitions with a replica out of sync.",
    ]);
    expect((await get("/topics")).items).toMatchObject([{ records: 1 }, { records: null, offlinePartitions: 1 }]);
    expect(await get("/groups")).toMatchObject({ missing: null, items: GROUPS.map((name) => ({ name, lag: null })) });
  });
  expect((await get("/topics/t/partitions?troubled=true")).items).toMatchObject([
    { partition: 0, leader: null, log: null },
  ]);
  expect((await get("/group?name=a")).offsets.items.map(({ lag }) => lag)).toEqual([null, 1, 1]);
  const page = await read("t", { from: "oldest" });
  expect([page.records.length, page.unavailable]).toEqual([2, [0]]);
  await running.restart(3);
  await eventually(async () =>
    expect((await read("t", { from: { cursor: page.cursor } })).records).toMatchObject([{ partition: 0 }]),
  );
});

test("a broker that hangs is named, and the others still answer", async () => {
  const { nodes, get, read } = await busySite();
  const resume = nodes[2].hang();
  await eventually(async () => {
    const paths = ["/cluster", "/topics", "/groups", "/topics/t/partitions", "/samples"];
    const [page, cluster, topics, groups, partitions, samples] = await Promise.all([
      read("t", { from: "newest" }),
      ...paths.map(get),
    ]);
    expect(cluster.brokers.map(({ state }) => state)).toEqual(["up", "up", "unreachable"]);
    for (const { missing } of [topics, groups, partitions, samples])
      expect(missing).toContain("Broker 3 did not answer.");
    expect(groups.total).toBeGreaterThan(0);
    expect(partitions.items.map(({ log }) => log?.endOffset)).toEqual([undefined, 1, 1]);
    expect([page.records.length, page.unavailable]).toEqual([2, [0]]);
  });
  resume();
  await eventually(async () =>
    expect(await get("/groups")).toMatchObject({ missing: null, items: GROUPS.map(() => ({ lag: 3 })) }),
  );
});
