import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { silentLogger } from "../../src/base/logger.ts";
import { Broker } from "../../src/broker/broker.ts";
import { loadConfig } from "../../src/config/load.ts";
import { realClock } from "../../src/host/clock.ts";
import { realHost } from "../../src/host/host.ts";
import { httpApp } from "../../src/http/app.ts";
import { Clients } from "../../src/http/clients.ts";
import { leastDeserving } from "../../src/http/fairness.ts";
import { serveHttp } from "../../src/http/server.ts";
import { MemoryKeyValues } from "../../src/metadata/shared/memory-key-values.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { ActAs } from "../../src/protocol/private/act-as.ts";
import { clientAs, siteSettings } from "../sasl/rig.ts";
import { SUBJECTS, tlsOptions, tlsSettings } from "../support/certificates.ts";
import { temporaryFolder } from "../support/folder.ts";
import { initialUser, logIn, passwordOf, plainToken, saslSettings } from "../support/sasl.ts";
import { WireClient } from "../support/wire-client.ts";

const ACLS = {
  "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
  "super.users": "User:alice",
};
const basic = (user, password = passwordOf(user)) => ({ authorization: `Basic ${btoa(`${user}:${password}`)}` });

function asker(port) {
  return async (path, { body, tls, ...options } = {}) => {
    const request = (tls ? https : http).request({ host: "127.0.0.1", port, path, agent: false, ...tls, ...options });
    const [response] = await once(request.end(body && JSON.stringify(body)), "response");
    const content = await text(response);
    const json = response.headers["content-type"]?.includes("json") ? JSON.parse(content) : undefined;
    return { status: response.statusCode, headers: response.headers, json, code: json?.error?.code };
  };
}

/** HTTP is on loopback whatever `http.host` says. */
async function start(overrides = {}, hostParts = {}) {
  const config = loadConfig({
    overrides: { listeners: "PLAINTEXT://127.0.0.1:0", ...overrides },
    dataDir: temporaryFolder(),
  });
  const broker = await Broker.start({ ...realHost(silentLogger), ...hostParts }, config);
  onTestFinished(() => broker.stop());
  const status = { isReady: () => true, recovery: () => undefined, inside: () => broker.inside };
  const server = await serveHttp({ host: "127.0.0.1", port: 0 }, status, silentLogger);
  onTestFinished(() => server.close());
  const ask = asker(server.address.port);
  const logInAs = async (body, options) => {
    const { headers } = await ask("/api/session", { method: "POST", body, ...options });
    return { headers: { cookie: headers["set-cookie"][0].split(";")[0] }, setCookie: headers["set-cookie"][0] };
  };
  return { broker, status, port: server.address.port, ask, logInAs };
}

describe("without authentication", () => {
  test("only the broker's own names are served, but health is under any", async () => {
    const { ask } = await start({ "http.allowed.hosts": "Proxy.example" });
    const codeFor = async (host, path = "/api/session") => (await ask(path, { headers: { host } })).code;
    for (const host of ["localhost:1", "LOCALHOST", "127.0.0.1", "[::1]:8092", "proxy.example:443"]) {
      expect(await codeFor(host), host).toBeUndefined();
    }
    for (const host of ["other.example", "localhost.other.example", "127.0.0.1.other.example:8092"]) {
      for (const path of ["/", "/metrics", "/api/topics"]) expect(await codeFor(host, path)).toBe("FOREIGN_HOST");
      expect(await codeFor(host, "/healthz")).toBeUndefined();
    }
  });

  test("another page's requests are refused, and links to the console are not", async () => {
    const { ask, port } = await start({ "http.allowed.hosts": "proxy.example" });
    const codeFor = async (headers, path = "/api/session") => (await ask(path, { headers })).code;
    for (const origin of ["http://other.example", "null", `http://127.0.0.1:${port + 1}`, "http://proxy.example"]) {
      expect(await codeFor({ origin }), origin).toBe("FOREIGN_ORIGIN");
    }
    expect(await codeFor({ "sec-fetch-site": "same-site" })).toBe("FOREIGN_ORIGIN");
    expect(await codeFor({ "sec-fetch-site": "cross-site" }, "/%61pi/session")).toBe("FOREIGN_ORIGIN");
    expect(await codeFor({ origin: `http://127.0.0.1:${port}` })).toBeUndefined();
    expect(await codeFor({ origin: "https://proxy.example", "sec-fetch-site": "same-origin" })).toBeUndefined();
    const page = await ask("/", { headers: { "sec-fetch-site": "cross-site" } });
    expect(page.status).toBe(200);
    expect(page.headers["content-security-policy"]).toContain("frame-ancestors 'none'");
  });

  test.each(["", "0.0.0.0", "192.0.2.1"])("bound to %j, it serves health and metrics alone", async (host) => {
    const { ask } = await start({ "http.host": host });
    for (const path of ["/", "/api/session", "/api/topics"]) expect((await ask(path)).code).toBe("CONSOLE_OFF");
    for (const path of ["/readyz", "/metrics"]) expect((await ask(path)).status).toBe(200);
  });
});

describe("one client and the others", () => {
  const HEALTH = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";
  const dial = (port) => {
    const socket = connect(port, "127.0.0.1").on("error", () => {});
    onTestFinished(() => void socket.destroy());
    return socket;
  };

  test("a health check needs no Host, and nothing else is served without one", async () => {
    const { port } = await start();
    for (const [path, status] of [
      ["/healthz", 200],
      ["/api/topics", 403],
    ]) {
      const socket = dial(port);
      socket.write(`GET ${path} HTTP/1.0\r\n\r\n`);
      expect(await text(socket)).toContain(`HTTP/1.1 ${status} `);
    }
  });

  test("idle connections give way to a health check", async () => {
    const { port, ask } = await start();
    const oldest = dial(port);
    const closed = once(oldest.resume(), "close");
    await once(oldest, "connect");
    for (let count = 1; count < 256; count++) await once(dial(port), "connect");
    expect((await ask("/healthz")).status).toBe(200);
    await closed;
  });

  test("the address with the most connections is the one that gives way", () => {
    const sockets = ["a", "b", "c", "b"].map((remoteAddress) => ({ remoteAddress }));
    expect(leastDeserving(sockets)).toBe(sockets[1]);
  });

  test("a few pipelined requests are answered, and a flood of them closes the connection", async () => {
    const { port } = await start();
    const few = dial(port);
    few.write(HEALTH.repeat(9) + HEALTH.replace("Host", "Connection: close\r\nHost"));
    expect((await text(few)).match(/200 OK/g)).toHaveLength(10);
    const flood = dial(port).resume();
    flood.write(HEALTH.repeat(100));
    await new Promise((resolve) => flood.on("close", resolve));
    expect(flood.bytesRead).toBe(0);
  });

  test("the password of one who has left is not checked", async () => {
    const { port, broker, ask } = await start((await siteSettings()).settings);
    let release;
    const checks = vi.spyOn(broker.inside.services.authenticator, "checkPassword");
    checks.mockImplementationOnce(() => new Promise((resolve) => (release = resolve)));
    const first = ask("/api/session", { headers: basic("bob") });
    await vi.waitFor(() => expect(checks).toHaveBeenCalled(), 10_000);
    const leaver = dial(port);
    await text(
      leaver.end(`GET /metrics HTTP/1.1\r\nHost: localhost\r\nAuthorization: ${basic("eve").authorization}\r\n\r\n`),
    );
    release();
    await first;
    expect((await ask("/api/session", { headers: basic("alice") })).status).toBe(200);
    expect(checks.mock.calls.map(([user]) => user)).toEqual(["bob", "alice"]);
  });
});

describe("with SASL", () => {
  test("a session ends when its token does, with no allowance for clocks", async () => {
    let skippedMs = 0;
    const clock = { ...realClock, elapsedMs: () => realClock.elapsedMs() + skippedMs };
    const { settings, provider } = await siteSettings();
    const { ask, logInAs } = await start(settings, { clock });
    const { headers } = await logInAs({ token: provider.token({ exp: Math.floor(Date.now() / 1000) + 100 }) });
    expect((await ask("/api/session", { headers })).status).toBe(200);
    skippedMs = 101_000;
    expect((await ask("/api/session", { headers })).status).toBe(401);
  });

  test("nothing but health and the login page shows, though another listener is open to all", async () => {
    const { settings } = await siteSettings();
    const { ask } = await start({ ...settings, listeners: `PLAINTEXT://127.0.0.1:0,${settings.listeners}` });
    for (const path of ["/metrics", "/api/session", "/api/topics", "/api/nothing"]) {
      for (const headers of [
        {},
        basic("alice", "wrong"),
        { authorization: "Bearer x" },
        { authorization: "Basic %" },
      ]) {
        expect((await ask(path, { headers })).code).toBe("LOGIN_REQUIRED");
      }
    }
    for (const path of ["/healthz", "/"]) expect((await ask(path)).status).toBe(200);
    expect((await ask("/metrics", { headers: basic("bob") })).status).toBe(200);
  });

  test("a password or a token opens a session, which a logout ends", async () => {
    const { settings, provider } = await siteSettings();
    const { ask, logInAs } = await start({ ...settings, ...initialUser("carol") });
    const token = provider.token({ sub: "dave" });
    for (const [body, principal] of [
      [{ user: "bob", password: passwordOf("bob") }, "User:bob"],
      [{ user: "carol", password: passwordOf("carol") }, "User:carol"],
      [{ token }, "User:dave"],
    ]) {
      const { headers, setCookie } = await logInAs(body);
      expect(setCookie).toMatch(/HttpOnly; SameSite=Strict/);
      expect((await ask("/api/session", { headers })).json).toEqual({ principal, login: "required", canLogOut: true });
      await ask("/api/session", { method: "DELETE", headers });
      expect((await ask("/api/session", { headers })).status).toBe(401);
    }
    expect((await ask("/api/session", { headers: { authorization: `Bearer ${token}` } })).status).toBe(200);
    const statusOf = async (body) => (await ask("/api/session", { method: "POST", body })).status;
    const bad = [{ user: "bob", password: "" }, { user: "bob" }, [], { token: "x".repeat(70_000) }];
    expect(await Promise.all(bad.map(statusOf))).toEqual([401, 400, 400, 413]);
  });

  test("a session ends with its user, and after twelve hours", async () => {
    let skippedMs = 0;
    const clock = { ...realClock, elapsedMs: () => realClock.elapsedMs() + skippedMs };
    const { ask, logInAs, broker } = await start(
      { ...(await siteSettings()).settings, ...initialUser("carol") },
      { clock },
    );
    const sessions = await Promise.all(["bob", "carol"].map((user) => logInAs({ user, password: passwordOf(user) })));
    const statuses = () =>
      Promise.all(sessions.map(async ({ headers }) => (await ask("/api/session", { headers })).status));
    await clientAs(broker.bootstrap, "PLAIN", "alice").admin.deleteUser("carol");
    skippedMs = 10_000;
    expect(await statuses()).toEqual([200, 401]);
    skippedMs = 12 * 3_600_000;
    expect(await statuses()).toEqual([401, 401]);
  });

  test("the metrics need the right to describe the cluster", async () => {
    const { ask } = await start({ ...(await siteSettings()).settings, ...ACLS });
    expect((await ask("/metrics", { headers: basic("bob") })).status).toBe(403);
    expect((await ask("/metrics", { headers: basic("alice") })).status).toBe(200);
  });
});

describe("with TLS", () => {
  const SSL = { listeners: "SSL://127.0.0.1:0", ...tlsSettings("broker") };

  test("a client certificate is the login, and health needs neither it nor TLS", async () => {
    const { ask, port } = await start({ ...SSL, "ssl.client.auth": "requested" });
    expect((await ask("/api/session", { tls: tlsOptions("alice") })).json).toEqual({
      principal: `User:${SUBJECTS.alice}`,
      login: "required",
      canLogOut: false,
    });
    expect((await ask("/api/session", { tls: tlsOptions() })).status).toBe(401);
    expect((await ask("/api/session")).status).toBe(401);
    expect(await text(connect(port, "127.0.0.1").end())).toBe("");
    await text(connect(port, "127.0.0.1").end(Buffer.from([0x16, 1, 2, 3, 4, 5, 6])));
    expect(await text(connect(port, "127.0.0.1").end("GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"))).toMatch(
      /^HTTP\/1.1 200/,
    );
  });

  test("a certificate is asked for though the first listener asks for none", async () => {
    const { ask } = await start({
      ...SSL,
      listeners: `${SSL.listeners},MUTUAL://127.0.0.1:0`,
      "listener.security.protocol.map": "SSL:SSL,MUTUAL:SSL",
      "listener.name.mutual.ssl.client.auth": "required",
    });
    expect((await ask("/api/session", { tls: tlsOptions("alice") })).json.principal).toBe(`User:${SUBJECTS.alice}`);
  });

  test("a password from another machine must come by HTTPS", async () => {
    const { provider } = await siteSettings();
    const settings = { ...SSL, listeners: "SASL_SSL://127.0.0.1:0", ...saslSettings("SASL_SSL"), ...provider.settings };
    const { status, logInAs } = await start(settings);
    const app = httpApp(status);
    const server = http.createServer(app.listener).listen(0, "127.0.0.1");
    server.on("connection", (socket) => Object.defineProperty(socket, "remoteAddress", { value: "192.0.2.7" }));
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const askFromAfar = asker(server.address().port);
    expect((await askFromAfar("/")).headers.location).toBe(`https://127.0.0.1:${server.address().port}/`);
    expect((await askFromAfar("/metrics", { headers: basic("bob") })).code).toBe("HTTPS_REQUIRED");
    const { setCookie } = await logInAs({ user: "bob", password: passwordOf("bob") }, { tls: tlsOptions() });
    expect(setCookie).toContain("Secure");
  });
});

describe("the console's client", () => {
  test("has its user's rights on every broker, from that user's address", async () => {
    const store = new MemoryKeyValues(realClock);
    const { settings } = await siteSettings();
    const shared = {
      ...settings,
      ...ACLS,
      "etcd.endpoints": "127.0.0.1:1",
      "sasl.mechanism.inter.broker.protocol": "PLAIN",
    };
    const hostParts = { openKeyValues: async () => store.connect() };
    const { broker } = await start({ ...shared, "node.id": 1 }, hostParts);
    await start({ ...shared, "node.id": 2 }, hostParts);
    await broker.catchUp();
    const clients = new Clients(broker.inside);
    onTestFinished(() => clients.close());
    const clientOf = (user, remoteHost = "127.0.0.1") =>
      clients.borrow({ principal: `User:${user}`, remoteHost }).client;
    const acl = { principal: "User:bob", operation: "describe", resourceType: "cluster", host: "192.0.2.7" };
    await clientOf("alice").admin.createAcls([acl]);
    for (const nodeId of [1, 2]) {
      const dirsFor = (client) => client.admin.describeLogDirs({ nodeIds: [nodeId] });
      await vi.waitFor(async () => expect(await dirsFor(clientOf("bob", "192.0.2.7"))).toHaveLength(1), 10_000);
      await expect(dirsFor(clientOf("bob"))).rejects.toMatchObject({ code: "CLUSTER_AUTHORIZATION_FAILED" });
    }
  });

  test("carries large records both ways within the process", async () => {
    const clients = new Clients((await start()).broker.inside);
    onTestFinished(() => clients.close());
    const { client } = clients.borrow({ principal: "User:ANONYMOUS", remoteHost: "127.0.0.1" });
    const values = [1, 2, 3, 4].map((fill) => Buffer.alloc(900_000, fill));
    await client.admin.createTopics([{ name: "large" }]);
    const producer = client.producer();
    await Promise.all(values.map((value) => producer.send({ topic: "large", value })));
    const read = [];
    for await (const { value } of client.consumer({ topics: ["large"] }))
      if (read.push(Buffer.from(value)) === 4) break;
    expect(Buffer.concat(read).equals(Buffer.concat(values))).toBe(true);
  });

  test("only a broker, on the listener between brokers, may act for another", async () => {
    const { settings } = await siteSettings();
    const { broker } = await start({
      ...settings,
      ...ACLS,
      ...saslSettings("OUTSIDE"),
      listeners: `${settings.listeners},OUTSIDE://127.0.0.1:0`,
      "listener.security.protocol.map": "SASL_PLAINTEXT:SASL_PLAINTEXT,OUTSIDE:SASL_PLAINTEXT",
    });
    const errorsOf = async (user, endpoint) => {
      const wire = await WireClient.connect(`127.0.0.1:${broker.endpoints[endpoint].port}`);
      onTestFinished(() => wire.close());
      await logIn(wire, "PLAIN", plainToken(user));
      const act = async () => (await wire.call(ActAs, 0, { principal: "User:carol", remoteHost: "127.0.0.1" })).error;
      return [await act(), await act()];
    };
    const REFUSED = Errors.CLUSTER_AUTHORIZATION_FAILED;
    expect(await errorsOf("alice", 0)).toEqual([Errors.NONE, REFUSED]);
    expect(await errorsOf("alice", 1)).toEqual([REFUSED, REFUSED]);
    expect(await errorsOf("bob", 0)).toEqual([REFUSED, REFUSED]);
  });
});
