import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, type TestContext } from "vitest";
import { KIB, MIB } from "../../../src/base/bytes.ts";
import { Errors } from "../../../src/protocol/errors.ts";
import { alterTopic, commitOffset, committedOffset, deleteTopic } from "../../simulation/workload/requests.ts";
import { spawnBroker } from "../../support/broker-process.ts";
import { WireClient } from "../../support/wire-client.ts";
import { expectReadable, newTopic, write } from "./records.ts";
import { mountSmallDisk } from "./small-disk.ts";

const SIZE_MIB = 48;
const FULL = { error: Errors.KAFKA_STORAGE_ERROR, errorMessage: expect.stringContaining("is full") };
const SOON = { timeout: 20_000, interval: 200 };

async function brokerOnSmallDisk({ skip }: TestContext, config = {}) {
  const disk = await mountSmallDisk(SIZE_MIB);
  if (typeof disk === "string") return skip(`This machine cannot mount a tmpfs in a user namespace: ${disk}`);
  const start = async () => {
    const broker = await spawnBroker({ dataDir: join(disk.path, "data"), config });
    return { broker, client: await WireClient.connect(broker.bootstrap) };
  };
  const site = {
    disk,
    ...(await start()),
    async restart(how: "kill" | "stop", meanwhile = () => {}) {
      await site.broker[how]();
      meanwhile();
      Object.assign(site, await start());
    },
  };
  onTestFinished(() => site.broker.kill().then(() => disk.unmount()));
  return site;
}

test("a disk that the broker fills is restarted full, and freed by deletion and by retention", async (context) => {
  const site = await brokerOnSmallDisk(context, { "log.retention.check.interval.ms": 500 });
  const [kept, doomed] = [await newTopic(site.client, "kept", 8), await newTopic(site.client, "doomed", 8)];
  const fill = async (partitions) => {
    let writtenBytes = 0;
    // The first refusals pass, as the journal's space is given back.
    for (let refusals = 0; refusals < 3 && writtenBytes < SIZE_MIB * MIB;) {
      const refused = await write(site.client, partitions, 10 * KIB);
      writtenBytes += (partitions.length - refused.length) * 10 * KIB;
      if (refused.length === 0) continue;
      expect(refused[0]).toMatchObject(FULL);
      refusals++;
      await sleep(1100);
    }
    return writtenBytes;
  };
  expect((await fill([...kept, ...doomed])) / MIB).toBeGreaterThan(0.75 * SIZE_MIB);
  expect(site.broker.output()).toContain("% full");
  for (const [offset, how] of (["kill", "stop"] as const).entries()) {
    expect(await commitOffset(site.client, "g", kept[0], offset)).toBe(0);
    await site.restart(how);
    expect(await committedOffset(site.client, "g", kept[0])).toBe(offset);
    await expectReadable(site.client, [...kept, ...doomed]);
  }

  expect((await deleteTopic(site.client, "doomed")).error).toBe(0);
  await expect.poll(() => write(site.client, kept, 500 * KIB), SOON).toEqual([]);
  await fill(kept);
  await expectReadable(site.client, kept);
  expect((await alterTopic(site.client, "kept", { "retention.ms": 1 })).error).toBe(0);
  await expect.poll(() => write(site.client, kept, 900 * KIB), SOON).toEqual([]);
});

test("a disk that another process fills to the last byte refuses only records, until it is freed", async (context) => {
  const site = await brokerOnSmallDisk(context);
  const { disk } = site;
  const [kept, doomed] = [await newTopic(site.client, "kept", 40), await newTopic(site.client, "doomed", 1)];
  for (let round = 0; round < 5; round++) expect(await write(site.client, [...kept, ...doomed], KIB)).toEqual([]);
  await sleep(1500);
  await write(site.client, kept, 4 * KIB);
  await site.restart("kill", () => disk.fill());
  disk.fill();
  expect(await write(site.client, [kept[0]], KIB)).toMatchObject([FULL]);

  for (let offset = 1; offset <= 2000; offset++) expect(await commitOffset(site.client, "g", kept[0], offset)).toBe(0);
  disk.fill();
  expect((await alterTopic(site.client, "kept", { "retention.ms": 1e9 })).error).toBe(0);
  expect((await deleteTopic(site.client, "doomed")).error).toBe(0);
  await site.restart("stop", () => disk.fill());
  expect(await committedOffset(site.client, "g", kept[0])).toBe(2000);
  await expectReadable(site.client, kept);

  disk.free();
  await expect.poll(() => write(site.client, kept, KIB), SOON).toEqual([]);
  await expectReadable(site.client, kept);
});
