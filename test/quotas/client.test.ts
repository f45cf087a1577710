import { expect, onTestFinished, test } from "vitest";
import { Client } from "../../src/client.ts";
import { startBroker } from "../../src/index.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { Connection } from "../../src/client/connection.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { produceBody } from "../support/records.ts";
import { onSite, setQuotas } from "./rig.ts";

const SETTINGS = { "quota.window.num": 2, "offsets.topic.num.partitions": 1 };
/** Each takes 20 s of the quota, which is longer than any of the clients' time limits. */
const value = Buffer.alloc(20_000);
const RATE = 1000;
const IMPATIENT = { requestTimeoutMs: 3000, connectTimeoutMs: 3000 };

test("a connection sends nothing while it is throttled, and does not time out", () =>
  onSite(SETTINGS, async (site) => {
    await setQuotas(site.client, { "client-id": "slow" }, { producer_byte_rate: RATE });
    const host = site.world.addMachine().boot();
    const address = { host: site.machine.address, port: 9092 };
    const connection = await Connection.open(host, address, { clientId: "slow", connectTimeoutMs: 1000 });
    const options = { timeoutMs: 1000, version: 11 };
    const { throttleMs } = await connection.call(Produce, produceBody("t", buildBatch([{ value }])), options);
    const [socket] = site.world.network.socketsAt("127.0.0.2");
    const write = socket.write.bind(socket);
    const sentAtMs = [];
    socket.write = (bytes) => write(bytes, sentAtMs.push(host.clock.elapsedMs()));
    const startMs = host.clock.elapsedMs();
    await Promise.all([0, 1].map(() => connection.call(ApiVersions, {}, { timeoutMs: 1000, version: 0 })));
    expect(throttleMs).toBeGreaterThan(19_000);
    expect(sentAtMs[0] - startMs).toBeGreaterThanOrEqual(throttleMs - 1);
  }));

test("a throttled producer repeats nothing, even without idempotence", () =>
  onSite(SETTINGS, async (site) => {
    const client = site.newClient(IMPATIENT);
    await client.admin.alterQuotas([{ entity: { clientId: null }, set: { producer_byte_rate: RATE } }]);
    const producer = client.producer({ acks: 1, batchBytes: 1000, deliveryTimeoutMs: 300_000 });
    const receipts = await producer.send(Array.from({ length: 8 }, () => ({ topic: "t", value })));
    expect(receipts.map(({ offset }) => offset)).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
    expect(site.world.scheduler.nowMs).toBeGreaterThan(130_000);
    await client.close();
  }));

test.each([{ protocol: "consumer" }, { sessionTimeoutMs: 6000 }])(
  "a throttled member keeps its place (%o)",
  (options) =>
    onSite(SETTINGS, async (site) => {
      const client = site.newClient(IMPATIENT);
      const producer = client.producer();
      for (let n = 0; n < 6; n++) await producer.send({ topic: "t", value });
      await client.admin.alterQuotas([{ entity: { user: null }, set: { consumer_byte_rate: RATE } }]);
      const revoked = [];
      const consumer = client.consumer({
        topics: ["t"],
        group: "g",
        onRevoked: (it) => void revoked.push(it),
        ...options,
      });
      const offsets = [];
      const seconds = await site.timed(async () => {
        for await (const { offset } of consumer) if (offsets.push(offset) === 6) break;
      });
      expect({ offsets, revoked }).toEqual({ offsets: [0, 1, 2, 3, 4, 5], revoked: [] });
      expect(seconds).toBeCloseTo(100, -1);
      expect(await site.timed(() => client.close())).toBeLessThan(5);
    }),
);

test("a user's quota follows the name that it logs in with, through new SASL sessions", async () => {
  const broker = await startBroker({
    config: {
      listeners: "SASL_PLAINTEXT://127.0.0.1:0",
      "sasl.enabled.mechanisms": "PLAIN",
      "sasl.mechanism.inter.broker.protocol": "PLAIN",
      "listener.name.sasl_plaintext.plain.sasl.jaas.config": "PlainLoginModule required user_ada=a;",
      "connections.max.reauth.ms": 1000,
      "quota.window.num": 2,
    },
  });
  onTestFinished(() => broker.stop());
  const client = new Client({
    bootstrap: broker.bootstrap,
    sasl: { mechanism: "PLAIN", username: "ada", password: "a" },
  });
  await client.admin.alterQuotas([{ entity: { user: "ada" }, set: { producer_byte_rate: 8000 } }]);
  const producer = client.producer();
  const startMs = performance.now();
  for (let n = 0; n < 2; n++) await producer.send({ topic: "t", value });
  await client.close();
  expect(performance.now() - startMs).toBeGreaterThan(1400);
});
