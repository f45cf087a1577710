import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { eventually, unique, useCluster } from "../rig/brokers.ts";
import { watch } from "../rig/diagnostics.ts";
import { clientOf, faultyHost, hideTransactionVersion, range, valuesOf } from "./support.ts";

const site = useCluster();
const PARTITIONS = 3;

/** Runs `step` again and again while a broker is killed, and for a while after it is back. */
async function throughKill(victim: () => Promise<number>, step: (n: number) => Promise<unknown>, done: () => number) {
  let isOver = false;
  const progress = async () => {
    const before = done();
    await eventually(() => expect(done()).toBeGreaterThan(before + 10));
  };
  const stepping = async () => {
    for (let n = 0; !isOver; n++) await step(n);
  };
  const killing = async () => {
    await progress();
    await site.inSync();
    const nodeId = await victim();
    await site.kill(nodeId);
    await eventually(async () => expect(await victim()).not.toBe(nodeId));
    await progress();
    await site.restart(nodeId);
    await site.inSync();
    await progress();
  };
  await Promise.all([stepping(), killing().finally(() => (isOver = true))]);
}

test("a leader's death leaves each record once, in order, at the offset that was promised", async () => {
  const topic = await site.createTopic({ partitions: PARTITIONS });
  const leaders = watch("tailrace:leader");
  const producer = clientOf(site).producer({ batchBytes: 100 });
  const sends = [];
  let acknowledged = 0;
  const step = (n: number) => {
    const send = producer.send(range(PARTITIONS).map((partition) => ({ topic, partition, value: String(n) })));
    sends.push(send.finally(() => acknowledged++));
    return n % 10 === 0 ? sleep(20) : Promise.resolve();
  };
  await throughKill(
    () => site.leaderOf(topic),
    step,
    () => acknowledged,
  );
  const receipts = await Promise.all(sends);
  for (const partition of range(PARTITIONS)) {
    expect(receipts.map((each) => each[partition].offset)).toEqual(range(sends.length));
    expect(await valuesOf(site, topic, partition)).toEqual(range(sends.length).map(String));
  }
  expect(leaders.length).toBeGreaterThan(PARTITIONS);
});

test.each([1, 2])("transactions of version %d stay whole through their coordinator's death", async (version) => {
  const topic = await site.createTopic({ partitions: PARTITIONS });
  const transactionalId = unique("tx");
  const host = faultyHost(() => undefined, version === 1 ? hideTransactionVersion : undefined);
  const producer = clientOf(site, {}, host).producer({ transactionalId });
  const committed: string[] = [];
  const mine = new Error("mine");
  const step = (n: number) =>
    producer
      .transaction(async (tx) => {
        await tx.send(range(PARTITIONS).map((partition) => ({ topic, partition, value: String(n) })));
        await sleep(10);
        if (n % 3 === 2) throw mine;
      })
      .then(
        () => committed.push(String(n)),
        (error) => expect(error).toBe(mine),
      );
  await throughKill(
    () => site.coordinatorOf(transactionalId, "transaction"),
    step,
    () => committed.length,
  );
  for (const partition of range(PARTITIONS)) expect(await valuesOf(site, topic, partition)).toEqual(committed);
});

test("a broker that stops answering look-ups is not waited for", async () => {
  const [first, second] = [await site.createTopic(), await site.createTopic()];
  let swallows = 0;
  const host = faultyHost((apiKey) => (apiKey === Metadata.key && swallows-- > 0 ? "swallow" : undefined));
  const producer = clientOf(site, { connectTimeoutMs: 600_000, requestTimeoutMs: 600_000 }, host).producer();
  await producer.send({ topic: first, value: "a" });
  swallows = 1;
  expect(await producer.send({ topic: second, value: "b" })).toMatchObject({ offset: 0 });
  expect(swallows).toBeLessThan(0);
});
