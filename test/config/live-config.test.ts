import fc from "fast-check";
import { expect, test } from "vitest";
import { INT64_MAX } from "../../src/base/bytes.ts";
import { BROKER_SETTINGS } from "../../src/config/broker-settings.ts";
import { foreignSettings, IDLE_DYNAMIC_SETTINGS } from "../../src/config/foreign-settings.ts";
import { LiveConfig } from "../../src/config/live-config.ts";
import { loadConfig } from "../../src/config/load.ts";
import { TOPIC_SETTINGS, unenforcedTopicSettings } from "../../src/config/topic-settings.ts";
import { Errors } from "../../src/protocol/errors.ts";

const map = <T>(settings: Record<string, T> = {}) => new Map(Object.entries(settings));
const live = (overrides = {}) => new LiveConfig(loadConfig({ overrides }));
const described = (name: string, text?: string) =>
  live()
    .describeTopic(map(text === undefined ? {} : { [name]: text }))
    .find((setting) => setting.name === name)!;

test("every default is valid, and in its standard spelling", () => {
  for (const [name, { type, defaultText }] of [...TOPIC_SETTINGS, ...BROKER_SETTINGS]) {
    if (defaultText === null) continue;
    expect(type.parse(defaultText), name).toBeDefined();
    expect(type.spell(defaultText), name).toBe(defaultText);
  }
});

test("a name is ours or only Kafka's, never both", () => {
  expect([...foreignSettings().keys()].filter((name) => BROKER_SETTINGS.has(name))).toEqual([]);
  expect([...IDLE_DYNAMIC_SETTINGS.keys()].filter((name) => !foreignSettings().has(name))).toEqual([]);
});

test("a topic's value hides this broker's, the cluster's and the file's, in that order", () => {
  const config = live({ "log.roll.hours": 1 });
  const segmentMs = (overrides = {}) => config.topic(map(overrides))["segment.ms"];
  expect(segmentMs()).toBe(3_600_000);
  config.update(map({ "log.roll.ms": "3" }), map());
  expect(segmentMs()).toBe(3);
  config.update(map({ "log.roll.ms": "3" }), map({ "log.roll.ms": "2" }));
  expect([segmentMs(), segmentMs({ "segment.ms": "1" }), config.broker["log.roll.ms"]]).toEqual([2, 1, 2]);
  config.update(map(), map());
  expect(segmentMs()).toBe(3_600_000);
});

test("values are typed, and topics with no overrides share them", () => {
  const config = live();
  expect(config.topic(map())).toBe(config.topic(map()));
  expect(config.topic(map({ "cleanup.policy": "compact, delete", preallocate: "TRUE" }))).toMatchObject({
    "cleanup.policy": ["compact", "delete"],
    preallocate: true,
    "flush.ms": INT64_MAX,
    durability: "disk",
  });
  expect(config.topic(map({ "internal.segment.bytes": "100" }))["segment.bytes"]).toBe(100);
});

test("every 64-bit integer is described exactly", () => {
  expect(described("flush.ms").value).toBe("9223372036854775807");
  const property = fc.property(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), (value) => {
    expect(described("retention.bytes", ` ${value} `).value).toBe(String(value));
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ["1", "1.0"],
  [".25", "0.25"],
  ["0", "0.0"],
  ["1e-4", "1.0E-4"],
])("the ratio %s is described as Java writes it", (text, spelled) => {
  expect(described("min.cleanable.dirty.ratio", text).value).toBe(spelled);
});

test.each<Record<string, string | null>>([
  { "no.such": "1" },
  { constructor: "1" },
  { "retention.ms": null },
  { "retention.ms": "-2" },
  { "retention.ms": "1e3" },
  { "flush.ms": "9223372036854775808" },
  { "segment.bytes": "1048575" },
  { "segment.bytes": "2147483648" },
  { "compression.type": "GZIP" },
  { "compression.gzip.level": "0" },
  { "cleanup.policy": "delete," },
  { "min.cleanable.dirty.ratio": "" },
  { "remote.storage.enable": "true" },
  { "leader.replication.throttled.replicas": "*,1:2" },
  { "leader.replication.throttled.replicas": "1:2,".repeat(9000) },
  { "min.compaction.lag.ms": "2", "max.compaction.lag.ms": "1" },
])("bad overrides are refused (%#)", (overrides) => {
  expect(live().checkTopic(map(overrides))?.error).toBe(Errors.INVALID_CONFIG);
});

test("a setting that nothing acts on is accepted, and says so", () => {
  const overrides = map({ preallocate: "true", "segment.ms": "5" });
  expect(live().checkTopic(overrides)).toBeUndefined();
  expect(unenforcedTopicSettings(overrides)).toEqual(["preallocate"]);
  expect(described("preallocate").documentation).toContain("Not acted on yet");
  expect(described("segment.ms").documentation).not.toContain("Not acted on yet");
});

test("topics in a row share their settings only while their overrides and the defaults are the same", () => {
  const config = live();
  const first = config.topic(map({ "retention.ms": "5" }));
  expect(config.topic(map({ "retention.ms": "5" }))).toBe(first);
  expect(config.topic(map({ "retention.ms": "6" }))["retention.ms"]).toBe(6);
  expect(config.topic(map({ "retention.ms": "6", "retention.bytes": "7" }))["retention.bytes"]).toBe(7);
  expect(config.topic(map({ "retention.ms": "6" }))["retention.bytes"]).toBe(-1);
  config.update(map({ "log.retention.bytes": "8" }), map({}));
  expect(config.topic(map({ "retention.ms": "6" }))["retention.bytes"]).toBe(8);
});
