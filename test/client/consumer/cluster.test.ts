import { expect, test } from "vitest";
import { eventually, unique, useCluster } from "../rig/brokers.ts";
import { rackOf } from "../rig/settings.ts";
import { drain, means, numbered, partitionsOf, PROTOCOLS, published, range } from "./means.ts";

const site = useCluster();
const { client, committed, consumer } = means(site);

/** An idempotent producer, since a write that is retried after a kill must not be stored twice. */
function writer(topic: string, partitions: number) {
  const producer = client().producer();
  let count = 0;
  return async () => {
    const values = numbered(count, (count += 50));
    await producer.send(
      range(0, partitions).flatMap((partition) => values.map((value) => ({ topic, partition, value }))),
    );
    return range(0, partitions).flatMap((partition) => numbered(0, count).map((value) => `${partition}:${value}`));
  };
}

test("reads on through the death of one leader after another, each record once and in order", async () => {
  const topic = await site.createTopic();
  const writeMore = writer(topic, 1);
  const { seen } = drain(consumer({ topics: [topic], partitionFetchBytes: 100 }));
  for (const _ of range(0, 2)) {
    await site.inSync();
    await writeMore();
    const leader = await site.leaderOf(topic);
    await site.kill(leader);
    const expected = await writeMore();
    await eventually(() => expect(seen).toEqual(expected));
    await site.restart(leader);
  }
});

test.each(PROTOCOLS)("a group outlives its coordinator under the %s protocol", async (protocol) => {
  const [topic, group] = [await site.createTopic({ partitions: 4 }), unique("group")];
  const writeMore = writer(topic, 4);
  const members = [1, 2].map(() => consumer({ group, topics: [topic], protocol }));
  const loops = members.map((member) => drain(member));
  await eventually(() => expect(members.map((member) => partitionsOf(member).length)).toEqual([2, 2]));
  await site.inSync();
  await writeMore();
  await site.kill(await site.coordinatorOf(group));
  const expected = await writeMore();
  await eventually(() => expect(new Set(loops.flatMap(({ seen }) => seen))).toEqual(new Set(expected)));
  await Promise.all(members.map((member) => member.close()));
  expect(await committed(group, topic, 4)).toEqual([100, 100, 100, 100]);
});

test("reads from the follower in its rack, and from another replica when that dies", async () => {
  const topic = await site.createTopic();
  await site.inSync();
  const writeMore = writer(topic, 1);
  const leader = await site.leaderOf(topic);
  const follower = site.brokers.find(({ nodeId }) => nodeId !== leader)!;
  const fetches = published("tailrace:consumer:fetch");
  let expected = await writeMore();
  const { seen } = drain(consumer({ topics: [topic], rack: rackOf(follower.nodeId), maxWaitMs: 50 }));
  await eventually(async () => {
    expected = await writeMore();
    expect(fetches.findLast(({ sizeBytes }) => sizeBytes > 0)).toMatchObject({ nodeId: follower.nodeId });
  });
  await site.kill(follower.nodeId);
  expected = await writeMore();
  await eventually(() => expect(seen).toEqual(expected));
});
