import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { StartError } from "../../src/base/errors.ts";
import { LiveConfig } from "../../src/config/live-config.ts";
import { type ConfigSources, loadConfig } from "../../src/config/load.ts";

const STOCK = readFileSync(new URL("server.properties", import.meta.url), "utf8");

const load = (text: string | Buffer, more: ConfigSources = {}) =>
  loadConfig({ file: { name: "s.properties", bytes: Buffer.from(text) }, ...more });

const topicDefaults = (text: string, more?: ConfigSources) => new LiveConfig(load(text, more)).topic(new Map());

function refusal(text: string | Buffer, more?: ConfigSources): string {
  try {
    load(text, more);
  } catch (error) {
    expect(error).toBeInstanceOf(StartError);
    expect(error).toHaveProperty("code", "INVALID_CONFIG");
    return (error as Error).message;
  }
  return expect.unreachable("It loaded.");
}

test("no settings give a quiet broker on loopback", () => {
  expect(loadConfig({})).toMatchObject({
    notices: [],
    dataDirs: [resolve("tailrace-data")],
    listeners: [{ name: "PLAINTEXT", host: "127.0.0.1", port: 9092 }],
    broker: { "node.id": 1, "log.durability": "disk", "broker.rack": null, "log.roll.ms": 604_800_000 },
  });
});

describe("precedence", () => {
  test("file, then variables, then overrides, then flags", () => {
    const env = { TAILRACE_LOG_DIRS: "/env", OTHER: "x" };
    const overrides = { "log.dirs": "/override" };
    expect(load("log.dirs=/file").dataDirs).toEqual(["/file"]);
    expect(load("log.dirs=/file", { env }).dataDirs).toEqual(["/env"]);
    expect(load("log.dirs=/file", { env, overrides }).dataDirs).toEqual(["/override"]);
    expect(load("log.dirs=/file", { env, overrides, dataDir: "/flag" }).dataDirs).toEqual(["/flag"]);
  });

  test("the data directory is a path, whatever is in it", () => {
    expect(load("log.dirs=/a,/b", { dataDir: "/data, old #2 " }).dataDirs).toEqual(["/data, old #2 "]);
    expect(refusal("", { dataDir: "" })).toMatch(/data directory/i);
  });

  test("an empty variable is unset", () => {
    expect(load("num.partitions=4", { env: { TAILRACE_NUM_PARTITIONS: "" } }).broker["num.partitions"]).toBe(4);
  });

  test("a stronger source wins under any synonym", () => {
    expect(topicDefaults("log.roll.ms=5", { overrides: { "log.roll.hours": 2 } })["segment.ms"]).toBe(7_200_000);
    expect(load("log.dirs=/file", { overrides: { "log.dir": "/override" } }).dataDirs).toEqual(["/override"]);
    expect(load("node.id=2", { env: { TAILRACE_BROKER_ID: "3" } }).broker["node.id"]).toBe(3);
  });

  test("within a source the finer unit wins, and the loser is reported", () => {
    const text = "log.roll.ms=5\nlog.roll.hours=2";
    expect(topicDefaults(text)["segment.ms"]).toBe(5);
    expect(load(text).notices).toEqual([
      "s.properties:2: log.roll.hours is overruled by log.roll.ms (s.properties:1).",
    ]);
  });

  test("the last of two lines wins, and the first is reported", () => {
    const { broker, notices } = load("num.partitions=2\nnum.partitions=3");
    expect(broker["num.partitions"]).toBe(3);
    expect(notices).toEqual([expect.stringMatching(/^s.properties:1: num.partitions is overruled/)]);
  });

  test.each([
    ["log.retention.minutes=2", 120_000],
    ["log.retention.hours=-1", -1],
    ["log.retention.hours=1\nlog.retention.minutes=1", 60_000],
  ])("%j", (text, retentionMs) => expect(topicDefaults(text)["retention.ms"]).toBe(retentionMs));

  test("broker.id=-1 is unset", () => expect(load("broker.id=-1").broker["node.id"]).toBe(1));
});

describe("Kafka's files", () => {
  test("a KRaft file loads, and each idle setting is listed once", () => {
    const { broker, listeners, dataDirs, notices } = load(STOCK);
    expect(broker).toMatchObject({ "node.id": 7, "log.segment.bytes": 2 ** 29, "auto.create.topics.enable": false });
    expect(dataDirs).toEqual(["/tmp/kraft-combined-logs"]);
    expect(listeners).toMatchObject([
      { name: "PLAINTEXT", host: "", port: 9092, advertised: { host: "localhost", port: 9092 } },
    ]);
    expect(notices).toEqual([
      expect.stringMatching(/JVM.*: process.roles, controller.quorum.bootstrap.servers, num.network.threads, num.io/),
      expect.stringMatching(/not acted on: share.coordinator.state.topic.replication.factor/),
    ]);
  });

  test("a ZooKeeper file loads", () => {
    const { broker, notices } = load(
      "broker.id=0\nzookeeper.connect=localhost:2181\ninter.broker.protocol.version=3.6",
    );
    expect(broker["node.id"]).toBe(0);
    expect(notices).toEqual([expect.stringContaining("no effect: zookeeper.connect, inter.broker.protocol.version.")]);
  });

  test.each([
    ["num.partitons=3", "num.partitions"],
    ["NUM_PARTITIONS=3", "num.partitions"],
    ["retention.ms=5", "log.retention.ms"],
    ["durability=disk", "log.durability"],
    ["port=9092", "listeners"],
    ["num.io.thread=8", "num.io.threads"],
  ])("%s is reported with %s", (line, nearest) => {
    expect(load(line).notices).toEqual([expect.stringMatching(`^s.properties:1: .* the nearest is ${nearest}.$`)]);
  });

  test("a flood of unknown names is summed up", () => {
    const { notices } = load(Array.from({ length: 5000 }, (_, n) => `no.such.${n}=1`).join("\n"));
    expect(notices).toHaveLength(21);
    expect(notices.at(-1)).toMatch(/^4980 more/);
  });
});

describe("security", () => {
  test.each([
    ["ssl.engine.factory.class=com.example.Engines", "ssl.engine.factory.class"],
    ["listener.name.extrenal.ssl.client.auth=required", "EXTRENAL"],
    ["listeners=PLAINTEXT://:9092,SASL_PLAINTEXT://:9094", "SASL_PLAINTEXT"],
    ["listener.security.protocol.map=PLAINTEXT:SASL_SSL", "GSSAPI"],
    ["authorizer.class.name=org.apache.ranger.RangerKafkaAuthorizer", "authorizer.class.name"],
    ["security.inter.broker.protocol=SSL", "security.inter.broker.protocol"],
    ["listener.name.plaintext.principal.builder.class=com.example.Builder", "principal.builder.class"],
    ["create.topic.policy.class.name=com.example.Policy", "create.topic.policy.class.name"],
  ])("%s stops the start", (line, named) => expect(refusal(line)).toContain(named));

  test.each([
    "authorizer.class.name=",
    "security.inter.broker.protocol=PLAINTEXT",
    "listeners=PLAINTEXT://:9092,C://:9093\ncontroller.listener.names=c\nlistener.security.protocol.map=C:SSL,PLAINTEXT:PLAINTEXT",
  ])("%j asks for nothing", (text) => expect(load(text).listeners).toHaveLength(1));

  test("notices hold no values", () => {
    const { notices } = load(
      [
        "ssl.keystore.password=hunter2",
        "controller.listener.names=controller\nlistener.name.controller.plain.sasl.jaas.config=Module required password=hunter2;",
        "ssl.keystore.pasword=hunter2",
        "ssl.key.password=hunter2\nssl.key.password=hunter22",
        "hunter2+MIIEvQIBADANBgkq/hkiG9w0B==",
        "hunter2",
      ].join("\n"),
    );
    expect(notices.join()).toMatch(/No TLS listener uses .*: ssl.keystore.password, ssl.key.password/);
    expect(notices.join()).toMatch(/ssl.keystore.pasword is not a broker setting/);
    expect(notices.join()).not.toContain("hunter2");
  });
});

describe("listeners", () => {
  test("names are case-blind, and IPv6 hosts lose their brackets", () => {
    const text = "listeners=in://[::1]:1, out://0.0.0.0:2\nlistener.security.protocol.map=IN:PLAINTEXT,out:plaintext";
    expect(load(text).listeners).toMatchObject([
      { name: "IN", host: "::1", port: 1 },
      { name: "OUT", host: "0.0.0.0", port: 2 },
    ]);
  });

  test("the port flag takes the advertised port along, unless that one was mapped", () => {
    expect(load(STOCK, { port: 0 }).listeners).toMatchObject([{ port: 0, advertised: { host: "localhost", port: 0 } }]);
    expect(load("advertised.listeners=PLAINTEXT://gateway:19092", { port: 5 }).listeners).toMatchObject([
      { port: 5, advertised: { host: "gateway", port: 19092 } },
    ]);
  });

  test.each([
    ["listeners=localhost:9092", "NAME://host:port"],
    ["listeners=PLAINTEXT://:65536", "NAME://host:port"],
    ["listeners=", "nothing to serve"],
    ["listeners=C://:9093\ncontroller.listener.names=C", "nothing to serve"],
    ["listeners=PLAINTEXT://:1,plaintext://:2", "two entries named PLAINTEXT"],
    ["listeners=INSIDE://:1", "add INSIDE:PLAINTEXT"],
    ["advertised.listeners=OTHER://a:1", "no entry named OTHER"],
    ["advertised.listeners=PLAINTEXT://0.0.0.0:9092", "no client can connect"],
  ])("%j is refused", (text, cause) => expect(refusal(text)).toMatch(new RegExp(`^s.properties:1: .*${cause}`)));

  test.each([-1, 65_536, 1.5, NaN])("port %s is refused", (port) => expect(refusal("", { port })).toContain("65535"));
});

describe("files as people save them", () => {
  test.each<[string, (text: string) => string | Buffer]>([
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["CR", (text) => text.replaceAll("\n", "\r")],
    ["a BOM before a setting", (text) => `\uFEFF${text.slice(text.indexOf("\n") + 1)}`],
    ["trailing whitespace", (text) => text.replaceAll("\n", " \t\n")],
    ["no-break spaces", (text) => text.replaceAll("=", "\u00A0=\u00A0")],
    ["colons and indents", (text) => text.replaceAll(/^([\w.]+)=/gm, "  $1 : ")],
    ["continued lines", (text) => text.replaceAll(/,(?! )/g, ",\\\r\n    ")],
    ["trailing comments", (text) => text.replaceAll(/=(\d+|false|zstd)$/gm, "=$1   # as advised")],
    ["a Latin-1 comment", (text) => Buffer.from(`# réglages\n${text}`, "latin1")],
  ])("%s", (_, resave) => expect(load(resave(STOCK))).toEqual(load(STOCK)));

  test.each([
    ["num.partitions=three", 'num.partitions is "three", but must be an integer from 1 to 2147483647.'],
    ["num.partitions=", 'num.partitions is ""'],
    ["log.segment.bytes=1,073,741,824", 'log.segment.bytes is "1,073,741,824"'],
    ["log.segment.bytes=1GB", 'log.segment.bytes is "1GB"'],
    ["log.retention.hours=0", 'log.retention.hours is "0"'],
    ["delete.topic.enable=yes", "true or false"],
    ["log.dirs=/a,/a/b", "lies within"],
    ["log.dirs=/data   # the big disk", "a line of its own"],
    ['log.dirs="/data"', "quotes"],
    ["log.dirs=${DATA}/kafka", "placeholders"],
    ["log.dirs=C:\\temp", "backslash"],
  ])("%s is refused with its line", (line, cause) => {
    const message = refusal(`# settings\r\n\r\n${line}\r\n`);
    expect(message).toMatch(/^s\.properties:3: /);
    expect(message).toContain(cause);
  });

  test("a bad variable is named", () => {
    expect(refusal("", { env: { TAILRACE_NUM_PARTITIONS: "0" } })).toMatch(/^TAILRACE_NUM_PARTITIONS: num.partitions/);
  });

  test("other encodings are refused, never misread", () => {
    expect(refusal(Buffer.from(`\uFEFF${STOCK}`, "utf16le"))).toContain("UTF-8");
    expect(refusal(Buffer.from("log.dirs=/données", "latin1"))).toContain("UTF-8");
  });

  test("any text loads whole or is refused in a sentence", () => {
    const names = ["listeners", "log.dirs", "broker.id", "log.retention.hours", "log.cleanup.policy", "__proto__", ""];
    const value = fc.oneof(fc.string(), fc.bigInt().map(String), fc.integer({ min: -3, max: 3 }).map(String));
    const lines = fc.array(
      fc.tuple(fc.constantFrom(...names), value).map((pair) => pair.join("=")),
      { maxLength: 3 },
    );
    const property = fc.property(lines, (text) => {
      let config;
      try {
        config = load(text.join("\n"));
      } catch (error) {
        return error instanceof StartError;
      }
      return !Object.values({ ...config.broker, ...new LiveConfig(config).topic(new Map()) }).includes(undefined);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
