import { expect, test } from "vitest";
import { describeBroker } from "../../src/config/describe.ts";
import { LiveConfig } from "../../src/config/live-config.ts";
import { loadConfig } from "../../src/config/load.ts";
import { tlsAccessFrom } from "../../src/config/tls-access.ts";

const TWO = { listeners: "SSL://:1,IN_SIDE://:2", "listener.security.protocol.map": "SSL:SSL,IN_SIDE:SSL" };

test("a listener's own value wins, from a file, a variable or at run time", () => {
  const config = new LiveConfig(
    loadConfig({
      file: {
        name: "s.properties",
        bytes: Buffer.from("listener.name.SSL.ssl.key.password=#'own\nssl.client.auth=REQUESTED"),
      },
      env: { TAILRACE_LISTENER_NAME_IN__SIDE_SSL_CLIENT_AUTH: "required" },
      overrides: TWO,
    }),
  );
  expect(config.forListener("SSL")).toMatchObject({ "ssl.key.password": "#'own", "ssl.client.auth": "requested" });
  expect(config.forListener("IN_SIDE")).toMatchObject({ "ssl.key.password": null, "ssl.client.auth": "required" });
  config.update(new Map(), new Map([["listener.name.ssl.ssl.key.password", "later"]]));
  expect(config.forListener("SSL")["ssl.key.password"]).toBe("later");
  const described = describeBroker(config.layers);
  expect(described).toContainEqual(
    expect.objectContaining({ name: "listener.name.ssl.ssl.key.password", isSensitive: true }),
  );
  expect(JSON.stringify(described)).not.toMatch(/#'own|"later"/);
});

test("a variable that loses a listener's underscore stops the start", () => {
  const env = { TAILRACE_LISTENER_NAME_IN_SIDE_SSL_CLIENT_AUTH: "required" };
  expect(() => loadConfig({ env, overrides: TWO })).toThrow(/write __ for an underscore/);
});

test.each([
  [TWO, "SSL"],
  [{ ...TWO, "inter.broker.listener.name": "in_side" }, "IN_SIDE"],
  [{ listeners: "SSL://:1,PLAINTEXT://:2" }, "PLAINTEXT"],
  [{ listeners: "PLAINTEXT://:1,SSL://:2", "security.inter.broker.protocol": "ssl" }, "SSL"],
])("with %j, brokers meet on %s", (overrides, name) => {
  expect(loadConfig({ overrides }).interBrokerListener.name).toBe(name);
});

test.each([
  [{ "inter.broker.listener.name": "IN_SIDE", "security.inter.broker.protocol": "PLAINTEXT" }, /IN_SIDE speaks SSL/],
  [{ "ssl.enabled.protocols": "TLSv1.1" }, /TLSv1.2, TLSv1.3 or both/],
  [{ "listener.name.ssl.ssl.client.auth": "true" }, /required, requested, none/],
  [{ "ssl.cipher.suites": "HIGH" }, /standard names/],
  [{ "ssl.principal.mapping.rules": "RULE:(?=a)/b/" }, /RE2/],
  [{ "ssl.keystore.type": "PKCS11" }, /JKS, PKCS12, PEM/],
])("%j stops the start", (overrides, message) => {
  expect(() => loadConfig({ overrides: { ...TWO, ...overrides } })).toThrow(message);
});

test("a client's properties give its terms", () => {
  const from = (properties: Record<string, string>) => tlsAccessFrom((name) => properties[name]);
  expect(from({})).toMatchObject({ verifyHostname: true, protocols: ["TLSv1.2", "TLSv1.3"] });
  expect(from({ "ssl.endpoint.identification.algorithm": "" }).verifyHostname).toBe(false);
  expect(from({ "ssl.protocol": "TLSv1.2" }).protocols).toEqual(["TLSv1.2"]);
  expect(from({ "ssl.enabled.protocols": "TLSv1.2,TLSv1.1,TLSv1" }).protocols).toEqual(["TLSv1.2"]);
});
