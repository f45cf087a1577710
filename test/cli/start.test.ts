import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { BROKER_SETTINGS } from "../../src/config/broker-settings.ts";
import { DescribeConfigs } from "../../src/protocol/messages/describe-configs.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { LISTENING } from "../support/broker-process.ts";
import { Child, REPO_ROOT } from "../support/child.ts";
import { splitAddress, WireClient } from "../support/wire-client.ts";

const HEALTH = /http:\/\/([\d.]+:\d+)\/healthz/;

let home: string;
const children: Child[] = [];
const servers: Server[] = [];

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "tailrace-"));
});

afterEach(async () => {
  await Promise.all(children.splice(0).map((child) => child.end("SIGKILL")));
  for (const server of servers.splice(0)) server.close();
  rmSync(home, { recursive: true });
});

function tailrace(args: string[], env = {}) {
  const child = new Child(process.execPath, [join(REPO_ROOT, "dist/cli.cjs"), ...args], { cwd: home, env });
  children.push(child);
  return child;
}

async function takenPort() {
  const server = createServer().listen(0, "127.0.0.1");
  servers.push(server);
  await once(server, "listening");
  return (server.address() as AddressInfo).port;
}

test("--version and --help", async () => {
  const [version, help] = [tailrace(["--version"]), tailrace(["start", "--help"])];
  expect(await Promise.all([version.exited, help.exited])).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(version.stdout.trim()).toBe(JSON.parse(readFileSync(join(REPO_ROOT, "package.json"), "utf8")).version);
  for (const name of BROKER_SETTINGS.keys()) expect(help.stdout).toContain(`\n  ${name}=`);
});

test.each(["SIGTERM", "SIGINT"] as const)("it serves, logs JSON, and stops cleanly on %s", async (signal) => {
  const child = tailrace(["start", "--port", "0"]);
  const [[, bootstrap], [, http]] = await Promise.all([child.printed(LISTENING), child.printed(HEALTH)]);
  const client = await WireClient.connect(bootstrap!);
  expect((await client.call(Metadata, 12, { topics: [] })).brokers).toMatchObject([splitAddress(bootstrap!)]);
  expect((await fetch(`http://${http}/readyz`)).status).toBe(200);
  const idle = connect(splitAddress(http!)).on("error", () => {});
  await once(idle, "connect");

  expect(await child.end(signal)).toEqual({ code: 0, signal: null });
  expect(child.stderr).toBe("");
  const lines = child.stdout.trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line)).at(-1)).toMatchObject({ level: "info", msg: "Stopped." });
});

test("a signal during the start is a clean stop too", async () => {
  // The broker logs its notices before it opens the data directory.
  const child = tailrace(["start", "--port", "0", "--override", "num.io.threads=8"]);
  await child.printed(/num\.io\.threads/);
  expect(await child.end("SIGTERM")).toEqual({ code: 0, signal: null });
  await tailrace(["start", "--port", "0"]).printed(LISTENING);
});

test("a Kafka file, variables and flags all apply", async () => {
  const file = readFileSync(join(REPO_ROOT, "test/config/server.properties"), "utf8");
  writeFileSync(join(home, "s.properties"), file.replaceAll("//:", "//127.0.0.1:"));
  const flags = ["--config", "s.properties", "--port", "0", "--data-dir", "d", "--override", "broker.rack=a=b"];
  const child = tailrace(["start", ...flags], { TAILRACE_NUM_PARTITIONS: "5", TAILRACE_BROKER_RACK: "lost" });
  const [, bootstrap] = await child.printed(LISTENING);

  const client = await WireClient.connect(bootstrap!);
  expect((await client.call(Metadata, 12, { topics: [] })).brokers).toEqual([
    { nodeId: 7, host: "localhost", port: splitAddress(bootstrap!).port, rack: "a=b" },
  ]);
  const resources = [{ resourceType: 4, resourceName: "7", configurationKeys: ["num.partitions"] }];
  const { results } = await client.call(DescribeConfigs, 4, { resources, includeSynonyms: false });
  expect(results[0]!.configs).toMatchObject([{ value: "5" }]);
  expect(child.stdout.match(/num\.io\.threads/g)).toHaveLength(1);
});

test("a silent log still has the ready line, and HTTP can be off", async () => {
  const child = tailrace(["start", "--port=0", "--http-port", "-1", "--override=logger.level=silent"]);
  await child.printed(LISTENING);
  await child.end("SIGTERM");
  expect(child.stdout.trimEnd().split("\n")).toHaveLength(1);
});

test("two brokers that leave the HTTP port alone both start", async () => {
  const start = (dataDir: string) =>
    tailrace(["start", "--data-dir", dataDir, "--override", "listeners=PLAINTEXT://127.0.0.1:0"]);
  const [, first] = await start("a").printed(HEALTH);
  const second = start("b");
  expect((await second.printed(HEALTH))[1]).not.toBe(first);
  expect(second.stdout).toContain("8092, is in use");
});

test("it outlives the reader of its log", async () => {
  const child = tailrace(["start", "--port", "0"]);
  await child.printed(HEALTH);
  child.process.stdout.destroy();
  expect(await child.end("SIGTERM")).toEqual({ code: 0, signal: null });
});

test.each<[string, () => string[] | Promise<string[]>, RegExp]>([
  ["a missing file", () => ["--config", "none.properties"], /none.properties: there is no such file/],
  ["a bad value", () => ["--override", "num.partitions=0"], /num.partitions is "0"/],
  ["an override with no value", () => ["--override", "num.partitions"], /key=value/],
  ["a bad port", () => ["--port", "70000"], /0 to 65535/],
  ["a TLS listener", () => ["--override", "listeners=SSL://127.0.0.1:0"], /cannot use TLS: it has no key/],
  ["a port in use", async () => ["--port", `${await takenPort()}`], /in use/],
  ["a chosen HTTP port in use", async () => ["--http-port", `${await takenPort()}`], /HTTP.*in use/],
  [
    "a locked directory",
    () =>
      tailrace(["start", "--port=0"])
        .printed(LISTENING)
        .then(() => []),
    /tailrace-data/,
  ],
])("%s gets one sentence", async (_, args, cause) => {
  const child = tailrace(["start", "--port=0", "--http-port=0", ...(await args())]);
  expect((await child.exited).code).toBe(1);
  expect(child.stderr).toMatch(cause);
  expect(child.stderr).toMatch(/^.+\n$/);
  expect(child.stdout).not.toMatch(LISTENING);
});

test("the server's bundle is ASCII, or Node would keep all of its text at two bytes a character", () => {
  const lines = readFileSync(join(REPO_ROOT, "dist/parts/broker/start.source.cjs"), "utf8").split("\n");
  expect(lines.filter((line) => /\P{ASCII}/u.test(line))).toEqual([]);
});
