import fc from "fast-check";
import { expect, test } from "vitest";
import { ZERO_UUID } from "../../src/base/uuid.ts";
import { decodeRecords, encodeRecords } from "../../src/metadata/encoding.ts";
import { type MetadataImage, WritableImage } from "../../src/metadata/image.ts";
import type { ConfigResource, Decision, MetadataRecord } from "../../src/metadata/records.ts";
import { decideDeletion } from "../../src/metadata/topic-deletion.ts";
import { decideGrowth } from "../../src/metadata/topic-growth.ts";
import { clusterOf, commit, creation, newTopic, register, registration } from "./fixtures.ts";

type Step = (image: MetadataImage) => Decision<unknown>;

const NAMES = ["a.b", "a_b", "c", "d"];
const storing = (...records: MetadataRecord[]) => ({ records, result: undefined });
const configuring = (resource: ConfigResource, changes: [string, string | null][]) =>
  storing({ type: "configs", resource, changes });

const name = fc.constantFrom(...NAMES);
const count = fc.integer({ min: 1, max: 9 });
const nodeId = fc.integer({ min: 0, max: 2 });
const text = fc.option(fc.string({ unit: "grapheme" }));
const changes = fc.array(fc.tuple(fc.constantFrom("x", "y", "z"), text), { maxLength: 3 });
const step = fc.oneof<fc.Arbitrary<Step>[]>(
  fc.tuple(name, count, nodeId).map(([t, n, i]) => creation(newTopic(t, n, { replicationFactor: i + 1 }))),
  fc.tuple(name, count).map(
    ([name, count]) =>
      (image) =>
        decideGrowth(image, [{ name, count, assignments: null }], 20),
  ),
  name.map((name) => (image) => decideDeletion(image, [{ name, topicId: ZERO_UUID }])),
  fc.tuple(nodeId, text).map(([id, rack]) => register(registration(id, { rack }))),
  fc.tuple(fc.option(nodeId), changes).map(
    ([nodeId, list]) =>
      () =>
        configuring({ kind: "broker", nodeId }, list),
  ),
  fc.tuple(name, changes).map(([name, list]) => (image) => {
    const id = image.topicsByName.get(name)?.id;
    return id === undefined ? storing() : configuring({ kind: "topic", id }, list);
  }),
  fc.maxSafeNat().map((nextProducerId) => () => storing({ type: "producer-ids", nextProducerId })),
);

function contentsOf(image: WritableImage) {
  return {
    fields: Object.entries(image),
    brokerConfigs: [null, 0, 1, 2].map((id) => image.brokerConfigs(id)),
    collisions: NAMES.map((name) => image.collidingName(name)),
  };
}

test("records survive their encoding, and a snapshot rebuilds the image", () => {
  const property = fc.property(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
    const image = clusterOf(0);
    for (const decide of steps) {
      const { records } = decide(image);
      expect(decodeRecords(encodeRecords(records))).toEqual(records);
      image.apply(records);
    }
    const rebuilt = new WritableImage();
    rebuilt.apply(decodeRecords(encodeRecords(image.snapshot())));
    expect(contentsOf(rebuilt)).toEqual(contentsOf(image));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a change says what it touched, and leaves the topic images that others hold as they were", () => {
  const image = clusterOf(1);
  commit(image, creation(newTopic("t", 2, { configs: [{ name: "x", value: "1" }] }), newTopic("other")));
  const before = image.topicsByName.get("t")!;
  const copy = structuredClone(before);

  const delta = image.apply([
    ...decideGrowth(image, [{ name: "t", count: 3, assignments: null }], 10).records,
    ...configuring({ kind: "topic", id: before.id }, [["x", null]]).records,
  ]);
  expect(delta).toEqual({ topicIds: new Set([before.id]), brokers: false, brokerConfigs: false });
  expect(before).toEqual(copy);
  expect(image.topicsById.get(before.id)).toMatchObject({ configs: { size: 0 }, partitions: { length: 3 } });

  const brokerDelta = image.apply(configuring({ kind: "broker", nodeId: null }, [["x", "1"]]).records);
  expect(brokerDelta).toEqual({ topicIds: new Set(), brokers: false, brokerConfigs: true });
});
