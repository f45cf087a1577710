import { describe, expect, test } from "vitest";
import { EndTxn } from "../../../src/protocol/messages/end-txn.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { eventually, unique, useBroker } from "../rig/brokers.ts";
import { batchesOf, clientOf, type Fault, faultyHost, hideTransactionVersion, range, valuesOf } from "./support.ts";

const site = useBroker();

describe.each([1, 2])("transaction version %d", (version) => {
  function producerOf(options = {}, faultFor = (_apiKey: number): Fault => undefined, clientOptions = {}) {
    const host = faultyHost(faultFor, version === 1 ? hideTransactionVersion : undefined);
    return clientOf(site, clientOptions, host).producer({ transactionalId: unique("tx"), ...options });
  }

  test("a return commits and a throw aborts, across partitions", async () => {
    const topic = await site.createTopic({ partitions: 2 });
    const producer = producerOf();
    const both = (value: string) => range(2).map((partition) => ({ topic, partition, value }));
    expect(await producer.transaction((tx) => (void tx.send(both("a")), "result"))).toBe("result");
    await producer.transaction((tx) => tx.send(both("b")));
    const thrown = new Error("mine");
    await expect(
      producer.transaction(async (tx) => {
        await tx.send(both("stored, then aborted"));
        void tx.send(both("unsent"));
        throw thrown;
      }),
    ).rejects.toBe(thrown);
    await producer.transaction(() => {});
    await producer.transaction((tx) => tx.send(both("c")));
    for (const partition of range(2)) expect(await valuesOf(site, topic, partition)).toEqual(["a", "b", "c"]);
    const [first, , second] = await batchesOf(site, topic);
    expect(second.producerEpoch - first.producerEpoch).toBe(version - 1);
  });

  test("calls take turns, and a transaction that has ended takes nothing", async () => {
    const topic = await site.createTopic();
    const producer = producerOf();
    const ended = await Promise.all(
      range(10).map((n) => producer.transaction((tx) => tx.send({ topic, value: String(n) }).then(() => tx))),
    );
    await expect(ended[0].send({ topic, value: "late" })).rejects.toMatchObject({ code: "INVALID_STATE" });
    await expect(producer.send({ topic, value: "outside" })).rejects.toMatchObject({ code: "INVALID_STATE" });
    expect(await valuesOf(site, topic)).toEqual(range(10).map(String));
  });

  test("a send that fails aborts, whether it is caught or never awaited", async () => {
    const topic = await site.createTopic({ configs: { "max.message.bytes": "1000" } });
    const producer = producerOf();
    for (const [value, code] of [
      ["x".repeat(2000), "MESSAGE_TOO_LARGE"],
      [{}, "SERIALIZATION_FAILED"],
    ]) {
      for (const handle of [() => {}, (send) => send.catch(() => {})]) {
        const work = async (tx) => {
          await tx.send({ topic, value: "aborted" });
          await handle(tx.send({ topic, value }));
        };
        await expect(producer.transaction(work)).rejects.toMatchObject({ code });
      }
    }
    await producer.transaction((tx) => tx.send(range(50).map(() => ({ topic, value: "y".repeat(100) }))));
    expect(await valuesOf(site, topic)).toEqual(range(50).map(() => "y".repeat(100)));
  });

  test("a group's offsets move only with a commit", async () => {
    const topic = await site.createTopic();
    const group = unique("group");
    const producer = producerOf();
    const at = (offset) => ({
      group,
      generation: -1,
      memberId: "",
      instanceId: null,
      offsets: [{ topic, partition: 0, offset }],
    });
    await producer.transaction((tx) => void tx.commitOffsets(at(5)));
    const aborting = producer.transaction((tx) => tx.commitOffsets(at(9)).then(() => Promise.reject(new Error("no"))));
    await expect(aborting).rejects.toThrow("no");
    const stranger = producer.transaction((tx) => tx.commitOffsets({ ...at(7), generation: 3, memberId: "gone" }));
    await expect(stranger).rejects.toMatchObject({ code: "UNKNOWN_MEMBER_ID" });
    await eventually(async () => {
      const body = { groupId: group, topics: [{ name: topic, partitionIndexes: [0] }], requireStable: true };
      expect((await site.call(OffsetFetch, 7, body)).topics[0].partitions).toMatchObject([{ committedOffset: 5 }]);
    });
  });

  test.each(["send", "commit"])("a later producer fences this one for good, at its %s", async (step) => {
    const topic = await site.createTopic();
    const transactionalId = unique("tx");
    const [old, young] = [producerOf({ transactionalId }), producerOf({ transactionalId })];
    const fenced = old.transaction(async (tx) => {
      await tx.send({ topic, value: "old" });
      await young.transaction((other) => other.send({ topic, value: "young" }));
      if (step === "send") await tx.send({ topic, value: "zombie" });
    });
    await expect(fenced).rejects.toMatchObject({ code: "PRODUCER_FENCED", retriable: false });
    await expect(old.transaction(() => {})).rejects.toMatchObject({ code: "PRODUCER_FENCED" });
    await young.transaction((tx) => tx.send({ topic, value: "still young" }));
    expect(await valuesOf(site, topic)).toEqual(["young", "still young"]);
  });

  test("a timeout, a signal and a close each abort work that hangs", async () => {
    const topic = await site.createTopic();
    const hang = (then) => (tx) =>
      tx
        .send({ topic, value: "hung" })
        .then(then)
        .then(() => new Promise(() => {}));
    const hasty = producerOf({ transactionTimeoutMs: 2000 });
    await expect(hasty.transaction(hang(() => {}))).rejects.toMatchObject({ code: "TRANSACTION_ABORTED" });
    await hasty.transaction((tx) => tx.send({ topic, value: "after" }));
    const producer = producerOf();
    const stop = new AbortController();
    await expect(
      producer.transaction(
        hang(() => stop.abort()),
        stop,
      ),
    ).rejects.toMatchObject({ code: "ABORTED" });
    await expect(producer.transaction(hang(() => producer.close()))).rejects.toMatchObject({ code: "CLOSED" });
    expect(await valuesOf(site, topic)).toEqual(["after"]);
  });

  test("any one reply can be lost", async () => {
    const topic = await site.createTopic();
    let count = 0;
    const producer = producerOf({}, (apiKey) => (apiKey !== 18 && ++count % 4 === 0 ? "lose-reply" : undefined));
    for (const n of range(12)) {
      const outcome = producer.transaction(async (tx) => {
        await tx.send({ topic, value: String(n) });
        if (n % 3 === 2) throw new Error("mine");
      });
      await (n % 3 === 2 ? expect(outcome).rejects.toThrow("mine") : outcome);
    }
    expect(await valuesOf(site, topic)).toEqual(["0", "1", "3", "4", "6", "7", "9", "10"]);
  });

  test.each(["drop", "lose-reply"] as const)(
    "a commit that meets %s for too long has no known outcome",
    async (kind) => {
      const topic = await site.createTopic();
      let fault: Fault = kind;
      const producer = producerOf({}, (apiKey) => (apiKey === EndTxn.key ? fault : undefined), {
        retryTimeoutMs: 2000,
      });
      const doubtful = producer.transaction((tx) => tx.send({ topic, value: "doubtful" }));
      await expect(doubtful).rejects.toMatchObject({ code: "TRANSACTION_OUTCOME_UNKNOWN" });
      fault = undefined;
      await producer.transaction((tx) => tx.send({ topic, value: "next" }));
      expect(await valuesOf(site, topic)).toEqual(kind === "drop" ? ["next"] : ["doubtful", "next"]);
    },
  );
});
