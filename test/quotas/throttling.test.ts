import { expect, test } from "vitest";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { inCluster } from "../cluster/simulated-rig.ts";
import { append, fetchBody, produceBody, read } from "../support/records.ts";
import { requestFrame } from "../support/wire-client.ts";
import { embedded } from "../transport/rig.ts";
import { onSite, setQuotas } from "./rig.ts";

const RATE = 10_000;
const EVERYONE = { "client-id": null };
/** With its request, about a second's worth. */
const batch = () => buildBatch([{ value: Buffer.alloc(RATE - 120) }]);
const times = <T>(count: number, make: () => T) => Array.from({ length: count }, make);

test.each([3, 11])("a producer that ignores throttleMs is held to its rate after the burst (v%i)", (version) =>
  onSite({}, async (site) => {
    await setQuotas(site.client, { user: "ANONYMOUS" }, { producer_byte_rate: RATE });
    let replies;
    const send = () => site.client.call(Produce, version, produceBody("t", batch()));
    expect(await site.timed(async () => (replies = await Promise.all(times(41, send))))).toBeCloseTo(30, 0);
    expect(replies.slice(0, 10).map((it) => it.throttleMs)).toEqual(times(10, () => 0));
    for (const { throttleMs } of replies.slice(11)) expect(throttleMs / 1000).toBeCloseTo(1, 1);
  }),
);

test("acks=0 is held to the rate too, and a close loses nothing", () =>
  onSite({ "quota.window.num": 2, "connections.max.idle.ms": 1500 }, async (site) => {
    await setQuotas(site.client, EVERYONE, { producer_byte_rate: RATE / 4 });
    const producer = site.connect();
    for (let n = 0; n < 6; n++)
      producer.socket.write(requestFrame(Produce, 11, produceBody("t", batch(), { acks: 0 })));
    await site.world.scheduler.sleep(8000);
    expect((await read(site.connect(), "t")).highWatermark).toBe(3);
    producer.close();
    await site.world.scheduler.sleep(100);
    expect((await read(site.connect(), "t")).highWatermark).toBe(6);
  }));

test("connections share a quota, which survives a restart and ends with its removal", () =>
  onSite({ "quota.window.num": 2 }, async (site) => {
    await setQuotas(site.client, { "client-id": "test" }, { producer_byte_rate: RATE });
    await site.restart("kill");
    const sendAll = () =>
      Promise.all(times(3, () => site.connect()).flatMap((it) => times(10, () => append(it, "t", batch()))));
    expect(await site.timed(sendAll)).toBeCloseTo(27, -0.7);
    await setQuotas(site.client, { "client-id": "test" }, { producer_byte_rate: null });
    expect(await site.timed(sendAll)).toBeLessThan(1);
  }));

test.each(["one connection", "a new one each time"])("a consumer on %s is held to its rate", (how) =>
  onSite({}, async (site) => {
    for (let n = 0; n < 50; n++) await append(site.client, "t", batch());
    await setQuotas(site.client, EVERYONE, { consumer_byte_rate: RATE });
    const seconds = await site.timed(async () => {
      for (let fetchOffset = 0; fetchOffset < 50; await site.world.scheduler.sleep(100)) {
        const client = how === "one connection" ? site.client : site.connect();
        const { responses } = await client.call(Fetch, 12, fetchBody("t", { fetchOffset }));
        if (responses.length > 0) fetchOffset += readBatches(responses[0].partitions[0].records).length;
      }
    });
    expect(seconds).toBeCloseTo(39, -0.7);
  }),
);

test("request_percentage delays by at most a window, and only the client that it names", async () => {
  const { client, connect } = await embedded();
  await setQuotas(client, { "client-id": "greedy" }, { request_percentage: 1e-9 });
  const greedy = await connect();
  greedy.clientId = "greedy";
  const startMs = performance.now();
  expect((await greedy.call(Metadata, 12, { topics: null })).throttleMs).toBe(1000);
  expect((await client.call(Metadata, 12, { topics: null })).throttleMs).toBe(0);
  await greedy.call(Metadata, 12, { topics: null });
  expect(performance.now() - startMs).toBeGreaterThan(990);
});

test("followers are exempt, and a client that only claims to be one is not", () =>
  inCluster({}, 3, async (rig) => {
    const topicId = await rig.createTopic("t");
    await setQuotas(rig.at(1), EVERYONE, { consumer_byte_rate: 100 });
    await rig.settle(1000);
    const startMs = rig.world.scheduler.nowMs;
    for (let n = 0; n < 10; n++) await rig.write(1, "t", ["x".repeat(RATE)]);
    expect(rig.world.scheduler.nowMs - startMs).toBeLessThan(1000);
    expect((await rig.at(1).call(Fetch, 12, fetchBody("t"))).throttleMs).toBeGreaterThan(0);
    const topics = [{ topicId, partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: RATE }] }];
    const claim = { ...fetchBody("t"), topics, replicaState: { replicaId: 2, replicaEpoch: 999 } };
    expect((await rig.at(1).call(Fetch, 17, claim)).throttleMs).toBeGreaterThan(0);
  }));

test("connection_creation_rate turns away only the address that is past it", () =>
  onSite({ "quota.window.num": 2 }, async (site) => {
    await setQuotas(site.client, { ip: null }, { connection_creation_rate: 5 });
    const served = async (address: string) => {
      const calls = times(20, () => site.connectFrom(address).call(ApiVersions, 0, {}));
      return (await Promise.allSettled(calls)).filter(({ status }) => status === "fulfilled").length;
    };
    expect([await served("127.0.0.50"), await served("127.0.0.50"), await served("127.0.0.51")]).toEqual([5, 0, 5]);
    await site.world.scheduler.sleep(1000);
    expect(await served("127.0.0.50")).toBe(5);
  }));
