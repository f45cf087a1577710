import { expect, test } from "vitest";
import { Errors } from "../../src/protocol/errors.ts";
import { alterTopic, createTopic, deleteTopic, type Settings } from "../simulation/workload/requests.ts";
import { inTiers, SWEEP_MS, TIERED, TOPIC, valuesBetween } from "./rig.ts";

const SEGMENT_BYTES = 850;

test("local retention waits for the record of the upload, and total retention counts each record once", () =>
  inTiers(1, async (rig) => {
    const heal = rig.interfere((_call, key) => (key.endsWith(".index") ? { fail: "after" } : undefined));
    await rig.createTopic(TOPIC, [1], { ...TIERED, "local.retention.bytes": 2 * SEGMENT_BYTES });
    await rig.fill(31);
    expect(await rig.offsets()).toEqual({ earliest: 0, local: 0, tiered: -1, pending: 0 });
    expect(rig.services(1).tiering.backlogOf(rig.partition())).toEqual({
      segmentCount: 6,
      sizeBytes: 6 * SEGMENT_BYTES,
    });
    heal();
    await rig.settle();
    expect(await rig.offsets()).toEqual({ earliest: 0, local: 20, tiered: 29, pending: 30 });
    expect([rig.keys().length, rig.keys(".index").length]).toEqual([6, 6]);

    await rig.alter({ "retention.bytes": 4 * SEGMENT_BYTES });
    expect(await rig.offsets()).toMatchObject({ earliest: 10, local: 20 });
    expect(rig.keys()).toHaveLength(4);
    expect(await rig.readAll(1, 10)).toEqual(valuesBetween(10, 31));
    await rig.alter({ "retention.ms": 1000 });
    expect(await rig.offsets()).toEqual({ earliest: 31, local: 31, tiered: -1, pending: 31 });
    expect([...rig.keys(), ...rig.keys(".index")]).toEqual([]);
  }));

test("total retention frees the disk while the store is away, and the bucket once it is back", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], { ...TIERED, "retention.bytes": 2 * SEGMENT_BYTES });
    await rig.fill(11);
    const heal = rig.interfere(() => ({ fail: "before" }));
    await rig.fill(20);
    expect(await rig.offsets()).toMatchObject({ earliest: 20, local: 20 });
    heal();
    await rig.settle();
    expect(rig.keys()).toHaveLength(2);
    expect(await rig.readAll(1, 20)).toEqual(valuesBetween(20, 31));
  }));

test("an idle partition's last records are uploaded once they are older than local.retention.ms", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], { "remote.storage.enable": "true", "local.retention.ms": 15_000 });
    await rig.fill(3);
    expect(rig.keys()).toEqual([]);
    await rig.settle();
    expect(await rig.offsets()).toMatchObject({ earliest: 0, local: 3, tiered: 2 });
    await rig.kill(1);
    await rig.start(1);
    await rig.fill(1);
    expect(await rig.readAll()).toEqual(valuesBetween(0, 4));
  }));

test("an upload waits for either lag, and remote.log.copy.disable stops uploads but not reads", () =>
  inTiers(1, async (rig) => {
    const lags = { "remote.copy.lag.ms": 15_000, "remote.copy.lag.bytes": 2 * SEGMENT_BYTES };
    await rig.createTopic(TOPIC, [1], { ...TIERED, "local.retention.bytes": -2, ...lags });
    await rig.fill(21);
    expect(rig.keys()).toHaveLength(2);
    await rig.settle();
    expect(rig.keys()).toHaveLength(4);
    await rig.alter({ "local.retention.bytes": 2 * SEGMENT_BYTES });
    await rig.alter({ "local.retention.bytes": -2, "remote.log.copy.disable": "true" });
    await rig.fill(20);
    expect(await rig.offsets()).toMatchObject({ earliest: 0, local: 10, tiered: 19 });
    expect(await rig.readAll()).toEqual(valuesBetween(0, 41));
  }));

test("DeleteRecords during an upload is not undone by it", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], TIERED);
    const heal = rig.interfere((_call, key) => (key.endsWith(".index") ? { delayMs: 8000 } : undefined));
    await rig.fill(12);
    expect(await rig.deleteBefore(7)).toMatchObject({ error: 0, lowWatermark: 7 });
    heal();
    await rig.settle();
    expect(await rig.offsets()).toMatchObject({ earliest: 7, local: 10 });
    expect(await rig.readAll(1, 7)).toEqual(valuesBetween(7, 12));
    expect(rig.keys()).toHaveLength(1);
  }));

test("turning tiering off deletes the uploads, and turning it on again begins afresh", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], { ...TIERED, "local.retention.bytes": 2 * SEGMENT_BYTES });
    await rig.fill(21);
    const old = rig.keys();
    const heal = rig.interfere((call) => (call === "delete" ? { fail: "before" } : undefined));
    await rig.alter({ "remote.storage.enable": "false", "remote.log.delete.on.disable": "true" });
    expect(await rig.offsets()).toEqual({ earliest: 10, local: 10, tiered: -1, pending: -1 });
    await rig.alter(TIERED);
    heal();
    await rig.settle(2 * SWEEP_MS);
    expect(await rig.offsets()).toMatchObject({ earliest: 10, local: 20 });
    expect(rig.keys().map((key) => old.includes(key))).toEqual([false, false]);
    expect(await rig.readAll(1, 10)).toEqual(valuesBetween(10, 21));
  }));

test("a deleted topic's objects go, also across a restart and if they land late, and nobody else's do", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], TIERED);
    await rig.fill(11);
    const [clusterId, topicId, ...rest] = rig.keys()[0]!.split("/");
    const strangers = [["other", topicId, ...rest].join("/"), [clusterId, "unknown", ...rest].join("/")];
    for (const key of strangers) rig.bucket.objects.set(key, { bytes: Buffer.from("theirs"), modifiedMs: 0 });
    const heal = rig.interfere((call) => (call === "put" ? { fail: "before", landsAfterMs: 30_000 } : undefined));
    await rig.alter({ "internal.segment.bytes": 400 });
    await rig.fill(4);
    expect((await deleteTopic(rig.at(1), TOPIC)).error).toBe(0);
    await rig.kill(1);
    heal();
    await rig.start(1);
    await rig.settle(2 * SWEEP_MS);
    expect(rig.keys()).toEqual(strangers.sort());
    expect([rig.keys(".index"), rig.bucket.uploads.size]).toEqual([[], 0]);
    expect(rig.services(1).metadata.image.tiers.discards()).toEqual([]);
  }));

test("with another store nothing is uploaded or deleted, a copy of the bucket will do, and no store stops the start", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], TIERED);
    await rig.fill(11);
    await rig.stop(1);
    rig.settings["remote.log.storage.url"] = "";
    await expect(rig.start(1)).rejects.toThrow(
      "Topic t has remote.storage.enable, so remote.log.storage.url must be set.",
    );
    rig.settings["remote.log.storage.url"] = "s3://two";
    await rig.start(1);
    await rig.fill(10);
    const { objects } = rig.world.buckets.named("two");
    expect(objects.size).toBe(0);
    expect(await rig.offsets()).toMatchObject({ earliest: 0, local: 10 });
    expect(rig.logged(1).join("\n")).toContain("the store is not this cluster's");
    for (const [key, object] of rig.bucket.objects) objects.set(key, object);
    await rig.settle();
    expect(await rig.offsets()).toMatchObject({ local: 20 });
    expect(await rig.readAll()).toEqual(valuesBetween(0, 21));
  }));

test("a damaged segment is neither uploaded nor deleted", () =>
  inTiers(1, async (rig) => {
    await rig.createTopic(TOPIC, [1], { "internal.segment.bytes": 1000 });
    await rig.fill(16);
    await rig.settle(40_000);
    const { file } = rig.partition().log.segments[1]!;
    rig.services(1).host.disk.write(file.fd(), [Buffer.from([9])], 340 + 7);
    await rig.alter(TIERED);
    expect(await rig.offsets()).toMatchObject({ local: 5, tiered: 4 });
    expect([rig.keys().length, rig.bucket.uploads.size]).toEqual([1, 0]);
    expect(rig.logged(1).join("\n")).toMatch(/t-0 is not being uploaded: .* is damaged at byte 340/);
  }));

test("settings that Kafka refuses with tiering are refused", () =>
  inTiers(1, async (rig) => {
    const refusal = (words: string) => ({ error: Errors.INVALID_CONFIG, errorMessage: expect.stringContaining(words) });
    const cases: [Settings, string][] = [
      [{ "cleanup.policy": "compact,delete" }, "cleanup.policy has compact"],
      [{ "retention.bytes": 10, "local.retention.bytes": 11 }, "keeps more than retention.bytes"],
      [{ "local.retention.ms": -1 }, "keeps more than retention.ms"],
      [{ "remote.copy.lag.bytes": 2 }, "is above local.retention.bytes"],
      [{ "remote.log.copy.disable": "true" }, "must be -2 or equal retention.bytes"],
    ];
    await rig.createTopic(TOPIC, [1], TIERED);
    for (const [settings, words] of cases) {
      expect(await createTopic(rig.at(1), "new", 1, { ...TIERED, ...settings })).toMatchObject(refusal(words));
      expect(await alterTopic(rig.at(1), TOPIC, settings)).toMatchObject(refusal(words));
    }
    const off = await alterTopic(rig.at(1), TOPIC, { "remote.storage.enable": "false" });
    expect(off).toMatchObject(refusal("remote.log.delete.on.disable=true"));
    expect(await alterTopic(rig.at(1), "__consumer_offsets", TIERED)).toMatchObject(refusal("internal topic"));
  }));
