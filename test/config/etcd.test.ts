import { expect, test } from "vitest";
import { describeBroker } from "../../src/config/describe.ts";
import { loadConfig } from "../../src/config/load.ts";

const fromFile = (text: string) => loadConfig({ file: { name: "f", bytes: Buffer.from(text) } });

test.each([
  ["etcd.endpoints=", undefined],
  ["etcd.endpoints=a:1, HTTP://b:2/,[::1]:3 # three", ["http://a:1", "http://b:2", "http://[::1]:3"]],
  ["etcd.endpoints=a:1,https://b:2", ["https://a:1", "https://b:2"]],
  ["etcd.endpoints=a:1\netcd.ssl.ca.location=ca.pem", ["https://a:1"]],
])("%j gives the endpoints %j", (text, endpoints) => {
  expect(fromFile(text).sharedStore?.access.endpoints).toEqual(endpoints);
});

test.each([
  ["etcd.endpoints=a", /must be a list of host:port/],
  ["etcd.endpoints=a:99999", /must be a list of host:port/],
  ["etcd.endpoints=http://me:hunter2@a:1", /must be a list of host:port/],
  ["etcd.endpoints=http://a:1\netcd.ssl.ca.location=ca.pem", /ask for TLS/],
  ["etcd.endpoints=a:1\netcd.password=hunter2", /set together/],
  ["etcd.endpoints=a:1\netcd.ssl.certificate.location=me.pem", /set together/],
  ["etcd.password=hunter2 # old", /begin a comment/],
  ["etcd.prefix=/", /must be a path/],
])("%j is refused, and no secret is shown", (text, problem) => {
  expect(() => fromFile(text)).toThrow(problem);
  expect(() => fromFile(text)).toThrow(/^(?!.*hunter2)/);
});

test("clients are not told the password", () => {
  const { given } = fromFile("etcd.endpoints=a:1\netcd.username=me\netcd.password=hunter2");
  const described = describeBroker({ given, clusterDefaults: new Map(), thisBroker: new Map(), builtIn: new Map() });
  expect(described.find(({ name }) => name === "etcd.password")).toMatchObject({ value: null, isSensitive: true });
  expect(JSON.stringify(described)).not.toContain("hunter2");
});
