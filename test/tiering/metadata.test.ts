import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { decodeRecords, encodeRecords } from "../../src/metadata/encoding.ts";
import { WritableImage } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { raiseStarts, recordUpload } from "../../src/metadata/tiers/decisions.ts";

const [topicId, storeId] = ["BBBBBBBBBBBBBBBBBBBBBA", "CCCCCCCCCCCCCCCCCCCCCA"];
const lead = { topicId, partition: 0, generation: 0, nodeId: 1, leaderEpoch: 4 };

const turn = (on: boolean): MetadataRecord => ({
  type: "configs",
  resource: { kind: "topic", id: topicId },
  changes: [["remote.storage.enable", String(on)]],
});

function upload(baseOffset: number, endOffset: number) {
  const sizes = { sizeBytes: 2 ** 30, indexBytes: 9, maxTimestampMs: endOffset, newestAtMs: endOffset };
  const epochs = [{ epoch: Math.floor(baseOffset / 100_000), startOffset: baseOffset }];
  return { segment: { baseOffset, endOffset, leaderEpoch: 4, nonce: -1, ...sizes }, epochs };
}

function tieredImage() {
  const image = new WritableImage();
  const none = { elr: [], adding: [], removing: [], lastLeader: -1 };
  const state = { ...none, replicas: [1], isr: [1], leader: 1, leaderEpoch: 4, partitionEpoch: 4 };
  image.apply([{ type: "topic", id: topicId, name: "t", runs: [{ first: 0, count: 1, state }] }, turn(true)]);
  image.apply([{ type: "tier-store", storeId }]);
  return image;
}

test("an upload is recorded only by the current leader, in the current generation and store, and right at the end", () => {
  const image = tieredImage();
  image.apply(recordUpload(image, lead, storeId, upload(10, 20)).records);
  for (const stale of [{ leaderEpoch: 3 }, { nodeId: 2 }, { generation: 1 }]) {
    expect(recordUpload(image, { ...lead, ...stale }, storeId, upload(20, 30))).toEqual({ records: [], result: false });
    expect(raiseStarts(image, [{ lead: { ...lead, ...stale }, startOffset: 15 }])).toEqual({
      records: [],
      result: [false],
    });
  }
  expect(recordUpload(image, lead, topicId, upload(20, 30)).result).toBe(false);
  for (const base of [10, 19, 21]) expect(recordUpload(image, lead, storeId, upload(base, 30)).result).toBe(false);
  expect(recordUpload(image, lead, storeId, upload(20, 30)).result).toBe(true);
});

test("a snapshot keeps all of it, at 48 bytes a segment", () => {
  const image = tieredImage();
  image.apply([turn(false), turn(true)]);
  const next = { ...lead, generation: 1 };
  for (let i = 0; i < 100_000; i++)
    image.apply(recordUpload(image, next, storeId, upload(10 * i, 10 * i + 10)).records);
  image.apply(raiseStarts(image, [{ lead: next, startOffset: 100_005 }]).records);
  const snapshot = encodeRecords(image.snapshot());
  expect(snapshot.length).toBeLessThan(48 * 90_000 + 1000);

  const copy = tieredImage();
  copy.reset(decodeRecords(snapshot));
  expect(encodeRecords(copy.snapshot()).equals(snapshot)).toBe(true);
  expect([copy.tiers.segmentCount, copy.tiers.generationOf(topicId)]).toEqual([90_000, 1]);
  expect(copy.tiers.discards()).toEqual([{ topicId, generation: 0 }]);
  const remote = copy.tiers.logOf(lead)!;
  expect([remote.startOffset, remote.endOffset, remote.sizeBytes]).toEqual([100_005, 1_000_000, 90_000 * 2 ** 30]);
  expect([remote.epochAt(100_005), remote.epochAt(999_999)]).toEqual([1, 9]);
  expect(remote.segmentFrom(500_003)).toEqual(upload(500_000, 500_010).segment);
});

test.each([
  [{ "remote.log.storage.url": "s3://key:secret@bucket" }, /^(?!.*secret).*cannot be used: expected a bucket's name/],
  [{ "remote.log.storage.url": "/a/path" }, /expected s3:\/\/bucket\/prefix or file:/],
  [{ "remote.log.storage.system.enable": true }, /is true, but remote.log.storage.url is not set/],
  [{ "remote.log.storage.system.enable": false, "remote.log.storage.url": "file:///a" }, /is false, but/],
])("%o stops the start", (overrides, message) => {
  expect(() => loadConfig({ overrides })).toThrow(message);
});
