import { describe, expect, onTestFinished, test } from "vitest";
import { parseAddresses } from "../../src/client/address.ts";
import { Cluster } from "../../src/client/cluster.ts";
import { MetadataCache } from "../../src/client/metadata.ts";
import { clientSettings } from "../../src/client/settings.ts";
import { realClientHost } from "../../src/host/client-host.ts";
import { startBroker } from "../../src/index.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { isKafka, unique, useBroker } from "./rig/brokers.ts";

const site = useBroker();

function open(bootstrap: string, options = {}) {
  const cluster = new Cluster(realClientHost, clientSettings(realClientHost, { bootstrap, ...options }));
  onTestFinished(() => cluster.close());
  return cluster;
}

/** An address that was ours a moment ago, and where nothing listens now. */
async function deadAddress() {
  const broker = await startBroker();
  await broker.stop();
  return broker.bootstrap;
}

test("a dead bootstrap address is passed over, and topics and coordinators are found", async () => {
  const name = await site.createTopic({ partitions: 2 });
  const cluster = open(`${await deadAddress()},${site.bootstrap}`);
  expect((await cluster.topic(name)).leaders).toMatchObject([{ leaderId: 1 }, { leaderId: 1 }]);
  expect(await cluster.retry(() => cluster.coordinators.find("group", unique("group")))).toBe(1);
  await expect(cluster.topic(unique("none"))).rejects.toMatchObject({ code: "UNKNOWN_TOPIC_OR_PARTITION" });
});

describe.skipIf(isKafka)("with brokers that misbehave", () => {
  test("retries end with the last error, an abort or the client's close", async () => {
    const cluster = open(await deadAddress());
    const ask = (options) => cluster.retry(() => cluster.refresh([]), options);
    await expect(ask({ timeoutMs: 50 })).rejects.toMatchObject({ code: "CONNECTION_FAILED", retriable: true });
    await expect(ask({ signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ code: "ABORTED" });
    const closed = expect(ask({})).rejects.toMatchObject({ code: "CLOSED" });
    await Promise.all([cluster.close(), closed]);
  });

  test("an advertised address that is out of reach is explained", async () => {
    const dead = await deadAddress();
    const broker = await startBroker({ config: { "advertised.listeners": `PLAINTEXT://${dead}` } });
    onTestFinished(broker.stop);
    await expect(open(broker.bootstrap).call(1, Metadata, { topics: [] })).rejects.toMatchObject({
      code: "ADVERTISED_ADDRESS_UNREACHABLE",
      message: expect.stringContaining(`answered at ${broker.bootstrap}, and advertises ${dead} for broker 1`),
    });
  });

  test("when every known broker is gone, the bootstrap addresses are tried again", async () => {
    const spare = await deadAddress();
    const first = await startBroker();
    const cluster = open(`${first.bootstrap},${spare}`);
    const { clusterId } = await cluster.describe([]);
    await first.stop();
    const second = await startBroker({ port: parseAddresses(spare)[0].port });
    onTestFinished(second.stop);
    expect((await cluster.retry(() => cluster.describe([]))).clusterId).not.toBe(clusterId);
  });
});

test("an older leader epoch is ignored, unless the topic was made anew", () => {
  const cache = new MetadataCache("test");
  const broker = { nodeId: 3, host: "localhost", port: 1, rack: null };
  const learn = (topicId, leaderId, leaderEpoch) => {
    const topics = [{ name: "t", topicId, error: 0, partitions: [{ partitionIndex: 0, leaderId, leaderEpoch }] }];
    cache.apply({ clusterId: "c", brokers: [], topics }, broker, 0);
    return cache.topic("t").leaders[0].leaderId;
  };
  expect([learn("a", 1, 5), learn("a", 2, 4), learn("a", 2, 6)]).toEqual([1, 1, 2]);
  expect(cache.noteLeader("t", 0, { leaderId: 3, leaderEpoch: 6 }, [broker])).toBe(false);
  expect(cache.noteLeader("t", 0, { leaderId: 3, leaderEpoch: 7 }, [broker])).toBe(true);
  expect([learn("a", 2, 6), learn("b", 1, 0)]).toEqual([3, 1]);
});

test("bad options are refused by name", () => {
  expect(parseAddresses(["a:1, [::1]:2", "b"]).map(Object.values).flat()).toEqual(["a", 1, "::1", 2, "b", 9092]);
  expect(() => clientSettings(realClientHost, { bootstrap: "kafka://a:1" })).toThrow("host:port");
  expect(() => clientSettings(realClientHost, { bootstrap: "a:1", requestTimeoutMs: NaN })).toThrow("requestTimeoutMs");
  expect(() => clientSettings(realClientHost, { bootstrap: "a:1", ssl: true })).toThrow("no option ssl");
});
