import { expect, test, vi } from "vitest";
import { KIB, MIB } from "../../../src/base/bytes.ts";
import { say, wordsIn } from "../../metadata/shared/rig.ts";
import { etcdForTest, openMetadata } from "./rig.ts";

const QUOTA = [`--quota-backend-bytes=${12 * MIB}`];

test("an entry may be larger than etcd's largest request", async () => {
  const { config } = await etcdForTest();
  const [writer, reader] = await Promise.all([openMetadata(config), openMetadata(config)]);
  await writer.change(say("large", 4 * MIB));
  await vi.waitUntil(() => wordsIn(reader).length > 0, 10_000);
  expect(reader.image.groupConfigs("g")).toEqual(writer.image.groupConfigs("g"));
});

test("changes of several times the quota fit, and others' keys stay", async () => {
  const etcd = await etcdForTest({ flags: QUOTA });
  await etcd.ctl(["put", "/tailrace-other/log/1", "theirs"]);
  const metadata = await openMetadata(etcd.config);
  for (let i = 0; i < 400; i++) await metadata.change(say(`${i}`, 90 * KIB));
  expect(metadata.warnings).toEqual([]);
  expect(wordsIn(await openMetadata(etcd.config))).toHaveLength(400);
  expect(await etcd.ctl(["get", "/tailrace-other/log/1"])).toContain("theirs");
});

test("without compaction the quota is reached, and a change waits until there is room", async () => {
  const etcd = await etcdForTest({ flags: QUOTA });
  const metadata = await openMetadata({ ...etcd.config, "etcd.compaction.enable": "false" });
  let count = 0;
  const filling = (async () => {
    while (metadata.warnings.length === 0 && count < 400) await metadata.change(say(`${count++}`, 90 * KIB));
  })();
  await vi.waitFor(() => expect(metadata.warnings[0]).toContain("database space exceeded"), 60_000);
  const [status] = JSON.parse(await etcd.ctl(["endpoint", "status", "-w", "json"]));
  await etcd.ctl(["compaction", "--physical", String(status.Status.header.revision)]);
  await etcd.ctl(["defrag"]);
  await etcd.ctl(["alarm", "disarm"]);
  await filling;
  expect(wordsIn(metadata)).toHaveLength(count);
});
