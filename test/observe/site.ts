// Brokers in this process, each with its HTTP port.
import { expect, onTestFinished, vi } from "vitest";
import { silentLogger } from "../../src/base/logger.ts";
import { Broker } from "../../src/broker/broker.ts";
import { Client } from "../../src/client.ts";
import { serveHttp } from "../../src/http/server.ts";
import { startBroker } from "../../src/index.ts";
import { Rig } from "../cluster/rig.ts";
import { passwordOf } from "../support/sasl.ts";

export { eventually } from "../cluster/rig.ts";

const QUICK = { "offsets.topic.num.partitions": 6, "transaction.state.log.num.partitions": 3 };

function visitorAt(url: string, login = {}) {
  const headers = { "content-type": "application/json", origin: url, ...login };
  const send = async (method: string, path: string, body?: unknown) => {
    const text = typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
    const response = await fetch(`${url}/api${path}`, { method, headers, body: text });
    return { status: response.status, body: await response.json() };
  };
  const call = async (method: string, path: string, body?: unknown) => {
    const reply = await send(method, path, body);
    expect(reply.status, JSON.stringify(reply.body)).toBeLessThan(300);
    return reply.body;
  };
  return {
    send,
    call,
    get: (path: string) => call("GET", path),
    read: (topic: string, query: object) => call("POST", `/topics/${topic}/read`, query),
    scrape: async () => (await fetch(`${url}/metrics`, { headers })).text(),
  };
}

async function serve(broker: Broker) {
  const status = { isReady: () => true, recovery: () => undefined, inside: () => broker.inside };
  const server = await serveHttp({ host: "127.0.0.1", port: 0 }, status, { ...silentLogger, error: console.error });
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address.port}`;
  const { services } = broker.inside;
  return {
    ...visitorAt(url),
    services,
    as: (user: string) => visitorAt(url, { authorization: `Basic ${btoa(`${user}:${passwordOf(user)}`)}` }),
    /** It keeps its lease and its connections, and answers nothing until the returned function is called. */
    hang() {
      const { routes } = services.server;
      services.server.routes = undefined;
      return () => services.server.serve(routes);
    },
  };
}

async function siteOf<T extends { bootstrap: string }>(start: () => Promise<T>) {
  const starts = vi.spyOn(Broker, "start");
  const running = await start();
  const brokers: Broker[] = await Promise.all(starts.mock.results.map(({ value }) => value));
  starts.mockRestore();
  const nodes = await Promise.all(
    brokers.sort((a, b) => a.inside.services.nodeId - b.inside.services.nodeId).map(serve),
  );
  const client = new Client({ bootstrap: running.bootstrap });
  onTestFinished(() => client.close());
  return { ...nodes[0]!, nodes, running, client, admin: client.admin };
}

export function loneSite(config = {}) {
  return siteOf(async () => {
    const broker = await startBroker({ config: { ...QUICK, ...config } });
    onTestFinished(broker.stop);
    return broker;
  });
}

export function clusterSite(config = {}) {
  return siteOf(async () => (await Rig.start({ ...QUICK, "broker.session.timeout.ms": 6000, ...config })).cluster);
}

/** A scrape's values, by name and labels as they are written. */
export function valuesOf(text: string): Record<string, number> {
  const lines = text.split("\n").filter((line) => line !== "" && !line.startsWith("#"));
  const entries = lines.map((line) => [
    line.slice(0, line.lastIndexOf(" ")),
    Number(line.slice(line.lastIndexOf(" "))),
  ]);
  const values = Object.fromEntries(entries);
  expect(Object.keys(values), "no series comes twice").toHaveLength(lines.length);
  return values;
}
