import { once } from "node:events";
import tls from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { startBroker } from "../../src/index.ts";
import { Operation } from "../../src/protocol/config-codes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { onSite, setQuotas } from "../quotas/rig.ts";
import { tlsOptions, tlsSettings } from "../support/certificates.ts";
import { splitAddress, WireClient } from "../support/wire-client.ts";

const BROKER_RESOURCE = 4;
const INTERNAL_PORT = 9093;
const TWO_LISTENERS = {
  listeners: `CLIENT://:9092,INTERNAL://:${INTERNAL_PORT}`,
  "listener.security.protocol.map": "CLIENT:PLAINTEXT,INTERNAL:PLAINTEXT",
  "inter.broker.listener.name": "INTERNAL",
};

const isOpen = (client) =>
  client.call(ApiVersions, 0, {}).then(
    () => true,
    () => false,
  );

async function servedOf(count: number, connect) {
  const clients = Array.from({ length: count }, connect);
  const states = await Promise.all(clients.map(isOpen));
  return clients.filter((_, at) => states[at]);
}

async function alter({ client }, name: string, value: string, error = Errors.NONE) {
  const configs = [{ name, value, configOperation: Operation.SET }];
  const resources = [{ resourceType: BROKER_RESOURCE, resourceName: "1", configs }];
  expect((await client.call(IncrementalAlterConfigs, 1, { resources })).responses[0]).toMatchObject({ error });
}

test("each address has its own limit, which can change while the broker runs", () =>
  onSite({ "max.connections.per.ip": 3, "max.connections.per.ip.overrides": "127.0.0.51:5, [::1]:0" }, async (site) => {
    const from = (address: string) => servedOf(8, () => site.connectFrom(address));
    const first = await from("127.0.0.50");
    expect([first.length, (await from("127.0.0.51")).length, (await from("127.0.0.52")).length]).toEqual([3, 5, 3]);
    first[0].close();
    await site.world.scheduler.sleep(2000);
    expect(await from("127.0.0.50")).toHaveLength(1);
    await alter(site, "max.connections.per.ip.overrides", "127.0.0.50:7");
    expect(await from("127.0.0.50")).toHaveLength(4);
    await alter(site, "max.connections.per.ip.overrides", "");
    await alter(site, "max.connections.per.ip", "0", Errors.INVALID_REQUEST);
    expect(site.logged("warn").join()).toMatch(/refused by max.connections.per.ip, the last from 127.0.0.52/);
  }));

test("a listener's limit leaves the others open", () =>
  onSite({ ...TWO_LISTENERS, "listener.name.client.max.connections": 3 }, async (site) => {
    expect(await servedOf(8, () => site.connect())).toHaveLength(2);
    expect(await servedOf(8, () => site.connectFrom("127.0.0.50", INTERNAL_PORT))).toHaveLength(8);
    await alter(site, "listener.name.client.max.connections", "4");
    expect(await servedOf(8, () => site.connect())).toHaveLength(1);
  }));

test("at max.connections another broker gets in, in place of the client that has been quiet longest", () =>
  onSite({ ...TWO_LISTENERS, "max.connections": 3 }, async (site) => {
    const [quiet, busy] = await servedOf(8, () => site.connect());
    await site.world.scheduler.sleep(3000);
    await Promise.all([site.client, busy].map(isOpen));
    await site.world.scheduler.sleep(1000);
    const peer = site.connectFrom("127.0.0.50", INTERNAL_PORT);
    expect(await isOpen(peer)).toBe(true);
    expect(await Promise.all([site.client, busy, quiet, site.connect()].map(isOpen))).toEqual([
      true,
      true,
      false,
      false,
    ]);
  }));

test("a limit that would let nobody in to take it back is not stored", () =>
  onSite(TWO_LISTENERS, async (site) => {
    await alter(site, "max.connections", "0", Errors.INVALID_REQUEST);
    await alter(site, "listener.name.internal.max.connections", "0", Errors.INVALID_REQUEST);
    await alter(site, "listener.name.client.max.connections", "0");
  }));

test("max.connection.creation.rate holds for the broker and for a listener, and spares other brokers", () =>
  onSite({ ...TWO_LISTENERS, "quota.window.num": 2, "max.connection.creation.rate": 6 }, async (site) => {
    const from = async (address: string, port?: number) =>
      (await servedOf(20, () => site.connectFrom(address, port))).length;
    await setQuotas(site.client, { ip: "127.0.0.50" }, { connection_creation_rate: 2 });
    await site.world.scheduler.sleep(1000);
    expect([await from("127.0.0.50"), await from("127.0.0.51"), await from("127.0.0.50", INTERNAL_PORT)]).toEqual([
      2, 4, 20,
    ]);
    await alter(site, "listener.name.internal.max.connection.creation.rate", "3");
    await alter(site, "max.connection.creation.rate", "0");
    await site.world.scheduler.sleep(2000);
    expect([await from("127.0.0.51"), await from("127.0.0.51", INTERNAL_PORT)]).toEqual([1, 3]);
    expect(site.logged("warn").join()).toMatch(/16 connections were refused by max.connection.creation.rate/);
  }));

test("a host name among the overrides stops the start", () => {
  const overrides = { "max.connections.per.ip.overrides": "app.example:5" };
  expect(() => loadConfig({ overrides })).toThrow(/no host names/);
});

test("a connection counts before its TLS handshake", async () => {
  const config = { listeners: "SSL://127.0.0.1:0", ...tlsSettings("broker"), "max.connections.per.ip": 1 };
  const broker = await startBroker({ config });
  onTestFinished(() => broker.stop());
  const shakesHands = () => {
    const socket = tls.connect({ ...splitAddress(broker.bootstrap), ...tlsOptions() });
    return once(socket, "secureConnect")
      .then(Boolean, () => false)
      .finally(() => socket.destroy());
  };
  const silent = await WireClient.connect(broker.bootstrap);
  expect(await shakesHands()).toBe(false);
  await silent.close();
  await expect.poll(shakesHands, { timeout: 10_000 }).toBe(true);
});
