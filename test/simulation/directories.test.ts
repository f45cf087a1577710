import { describe, expect, test } from "vitest";
import { GIB } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { DescribeTopicPartitions } from "../../src/protocol/messages/describe-topic-partitions.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { siteWithDisks } from "./workload/disks.ts";
import { Partition } from "./workload/ledger.ts";
import { commitOffset, committedOffset, createTopic, fetch, logDirs, move } from "./workload/requests.ts";
import { Site } from "./workload/site.ts";
import { Directory } from "./world/directory.ts";
import { simulate } from "./world/world.ts";

const OFFLINE = Errors.KAFKA_STORAGE_ERROR;

const countsIn = async (site: Site) => Object.values(await logDirs(site.client)).map((names) => names.length);

async function expectOffline(site: Site, partitions: Partition[]) {
  expect((await site.write(partitions)).map(({ error }) => error)).toEqual(partitions.map(() => OFFLINE));
  for (const partition of partitions) expect((await fetch(site.client, partition, 0)).error).toBe(OFFLINE);
}

describe("placement", () => {
  async function startOn(world, capacities: Record<string, number>, dirs = Object.keys(capacities)) {
    const site = new Site(world, { "log.dirs": dirs.join() });
    for (const [path, capacityBytes] of Object.entries(capacities)) site.machine.drive.mount(path, capacityBytes);
    await site.start();
    return site;
  }

  test("follows free space, in one request or in many", () =>
    simulate(1, async (world) => {
      const site = await startOn(world, { "/a": 300 * GIB, "/b": 100 * GIB });
      await site.catalog.create(site.client, "t", 400);
      expect(await countsIn(site)).toEqual([300, 100]);
      for (let i = 0; i < 20; i++) await site.catalog.create(site.client, `small${i}`, 1);
      expect(await countsIn(site)).toEqual([315, 105]);
    }));

  test("counts a shared file system once", () =>
    simulate(1, async (world) => {
      const site = await startOn(world, { "/a": 100 * GIB, "/b": 100 * GIB }, ["/a/1", "/a/2", "/b"]);
      await site.catalog.create(site.client, "t", 100);
      expect(await countsIn(site)).toEqual([25, 25, 50]);
    }));

  test("costs the metadata a few bits for each partition", () =>
    simulate(1, async (world) => {
      const site = await startOn(world, { "/a": GIB, "/b": GIB, "/c": GIB });
      await createTopic(site.client, "t", 8000);
      expect(site.machine.drive.files.read("/a/metadata/metadata.log").length).toBeLessThan(8000);
    }));

  test("goes by the directories' ids, whatever their order and paths, and takes in a new one", () =>
    simulate(1, async (world) => {
      const { site, drive, topic } = await siteWithDisks(world);
      await site.end("power-cut");
      drive.files.swap("/a", drive.files.swap("/b", drive.files.find("/a")));
      site.settings["log.dirs"] = "/new,/a,/b";
      await site.start();
      expect(await logDirs(site.client)).toEqual({ "/new": [], "/a": ["t-1", "t-3"], "/b": ["t-0", "t-2"] });
      await site.append(topic.partitions);
      await site.audit();
      expect([site.logged("error"), site.logged("warn")]).toEqual([[], []]);
    }));
});

describe("a directory that is lost at start", () => {
  test.each([
    ["unmounted", (site: Site) => site.machine.drive.files.swap("/b", new Directory())],
    ["gone", (site: Site) => site.machine.drive.files.swap("/b", undefined)],
    ["left out of log.dirs", (site: Site) => void (site.settings["log.dirs"] = "/a")],
    ...[/^\/b\/tailrace/, /^\/b\/checkpoint/, /^\/b\/journal\//].map((paths) => [
      `unreadable at ${paths.source}`,
      (site: Site) => void (site.machine.drive.fault = ({ path }) => (paths.test(path) ? "EIO" : undefined)),
    ]),
  ])("takes only its own partitions offline, until it is back (%s)", (_, lose) =>
    simulate(1, async (world) => {
      const { site, drive, inA, inB } = await siteWithDisks(world);
      await site.append(inB);
      await site.end("kill");
      const disk = drive.files.directory("/b").clone();
      lose(site);
      await site.start();
      await site.restart("power-cut");
      await expectOffline(site, inB);
      await site.append(inA);
      await site.catalog.create(site.client, "later", 2);
      expect(await logDirs(site.client)).toEqual({ "/a": ["t-0", "t-2", "later-0", "later-1"], "/b": OFFLINE });
      expect(site.logged("error")[0]).toContain("/b");

      await site.end("stop");
      drive.files.swap("/b", disk);
      drive.fault = () => undefined;
      site.settings["log.dirs"] = "/b,/a";
      await site.start();
      await site.append(inB);
      await site.audit();
    }),
  );

  test("is shown to clients, is not formatted, and can be given up", () =>
    simulate(1, async (world) => {
      const { site, drive, topic, inA } = await siteWithDisks(world);
      await site.end("stop");
      const disk = drive.files.swap("/b", new Directory());
      await site.start();
      expect(drive.files.files("/b")).toEqual([]);
      const shown = [
        { leaderId: 1, offlineReplicas: [] },
        { leaderId: -1, offlineReplicas: [1] },
      ];
      const topics = [{ name: "t" }];
      const { partitions } = (await site.client.call(Metadata, 12, { topics })).topics[0];
      expect(partitions).toMatchObject([...shown, ...shown]);
      expect(partitions[1].error).toBe(Errors.LEADER_NOT_AVAILABLE);
      const described = await site.client.call(DescribeTopicPartitions, 0, { topics, cursor: null });
      expect(described.topics[0].partitions).toMatchObject([...shown, ...shown]);

      site.settings["log.dirs.abandoned"] = /log\.dirs\.abandoned=([\w-]+)/.exec(site.logged("error")[0])![1];
      await site.restart("stop");
      for (const index of [1, 3]) topic.partitions[index] = new Partition(topic, index);
      expect((await site.append(topic.partitions))[1].offset).toBe(0);
      expect(await countsIn(site)).toEqual([2, 2]);
      await site.restart("power-cut");
      await site.audit();

      // Should the old disk turn up after all, its records are kept out of the way.
      await site.end("stop");
      drive.files.swap("/old", disk);
      site.settings["log.dirs"] = "/a,/b,/old";
      await site.start();
      await site.append(inA);
      await site.audit();
      expect(drive.files.files("/old").filter((path) => /-stray\/\d+\.log$/.test(path))).toHaveLength(2);
    }));

  test("lets its topics be deleted and made again", () =>
    simulate(1, async (world) => {
      const { site, drive, topic } = await siteWithDisks(world);
      await site.end("stop");
      drive.files.swap("/b", new Directory());
      await site.start();
      await site.catalog.delete(site.client, topic);
      await site.append((await site.catalog.create(site.client, "t", 4)).partitions);
      await site.restart("power-cut");
      await site.audit();
      expect(await logDirs(site.client)).toEqual({ "/a": ["t-0", "t-1", "t-2", "t-3"], "/b": [] });
    }));
});

describe("a directory that fails while running", () => {
  test.each([
    ["a sync", "sync", "EIO"],
    ["a write to a file system gone read-only", "write", "EROFS"],
  ])("takes only its own partitions offline, and the broker stops with the last (%s)", (_, failing, code) =>
    simulate(1, async (world) => {
      const { site, drive, inA, inB } = await siteWithDisks(world);
      let hasFailed = false;
      void site.broker.failure.then(() => (hasFailed = true));
      const waiting = fetch(site.connect(), inB[1], inB[1].promisedEnd, 1000, 60_000);
      drive.fault = ({ kind, path }) => (kind === failing && path.startsWith("/b") ? code : undefined);
      await expectOffline(site, inB);
      expect((await waiting).error).toBe(OFFLINE);
      await world.scheduler.sleep(100_000);
      await site.append(inA);
      await site.audit(inA);
      expect([await move(site.client, inA[0], "/b"), await move(site.client, inB[0], "/a")]).toEqual([
        OFFLINE,
        OFFLINE,
      ]);
      expect([hasFailed, site.broker.ready]).toEqual([false, true]);

      drive.fault = ({ kind }) => (kind === failing ? code : undefined);
      await expectOffline(site, inA);
      expect([hasFailed, site.broker.ready]).toEqual([true, false]);
      drive.fault = () => undefined;
      await site.restart("power-cut");
      await site.audit();
    }),
  );

  test("is noticed when it is unmounted, though nothing is written", () =>
    simulate(1, async (world) => {
      const { site, drive, inB } = await siteWithDisks(world);
      drive.files.swap("/b", new Directory());
      await world.scheduler.sleep(10_000);
      await expectOffline(site, inB);
    }));

  test("unloads its coordinators", () =>
    simulate(1, async (world) => {
      const { site, drive, inA, inB } = await siteWithDisks(world);
      expect(await move(site.client, { topic: { name: "__consumer_offsets" }, index: 0 }, "/b")).toBe(
        Errors.UNKNOWN_TOPIC_OR_PARTITION,
      );
      expect(await commitOffset(site.client, "g", inA[0], 7)).toBe(0);
      drive.fault = ({ path }) => (path.startsWith("/b") ? "EIO" : undefined);
      await expectOffline(site, inB);
      expect(await commitOffset(site.client, "g", inA[0], 8)).toBe(Errors.NOT_COORDINATOR);
      expect(await committedOffset(site.client, "g", inA[0])).not.toBe(7);
    }));

  test("leaves the others serving if it has the metadata, which can then not be changed", () =>
    simulate(1, async (world) => {
      const { site, drive, inA, inB } = await siteWithDisks(world);
      drive.fault = ({ path }) => (path.startsWith("/a") ? "EIO" : undefined);
      await expectOffline(site, inA);
      expect((await createTopic(site.client, "later", 1)).error).toBe(OFFLINE);
      await site.append(inB);
      await site.audit(inB);
    }));
});

describe("the metadata log", () => {
  test("is not begun anew when its directory is lost", () =>
    simulate(1, async (world) => {
      const { site, drive } = await siteWithDisks(world);
      await site.end("kill");
      drive.files.swap("/a", new Directory());
      await expect(site.start()).rejects.toThrow("the metadata that names its partitions is missing");
      expect([drive.files.files("/a"), drive.openDescriptors]).toEqual([[], 0]);
    }));

  test("can have a directory of its own, without which no start succeeds, and then any other may be lost", () =>
    simulate(1, async (world) => {
      const { site, drive, inA, inB } = await siteWithDisks(world, { "metadata.log.dir": "/meta" });
      await site.end("kill");
      const home = drive.files.swap("/meta", undefined);
      await expect(site.start()).rejects.toThrow("metadata");
      drive.files.swap("/meta", home);
      drive.files.swap("/a", new Directory());
      await site.start();
      await expectOffline(site, inA);
      await site.audit(inB);
    }));

  test("can be moved by hand", () =>
    simulate(1, async (world) => {
      const { site, drive } = await siteWithDisks(world);
      await site.end("stop");
      site.settings["metadata.log.dir"] = "/meta";
      await expect(site.start()).rejects.toThrow("the metadata log is in /a");
      drive.mount("/meta");
      drive.files.swap("/meta/metadata", drive.files.swap("/a/metadata", undefined));
      await site.start();
      await site.audit();
    }));
});

test("a copy of a directory, or one of another cluster, stops the start", () =>
  simulate(1, async (world) => {
    const [{ site, drive }, other] = [await siteWithDisks(world), await siteWithDisks(world)];
    await site.end("stop");
    site.settings["log.dirs"] = "/a,/b,/c";
    drive.files.swap("/c", drive.files.directory("/b").clone());
    await expect(site.start()).rejects.toThrow("/c is a copy of /b");
    drive.files.swap("/c", other.drive.files.directory("/b").clone());
    await expect(site.start()).rejects.toThrow("/c belongs to another cluster");
  }));

test("a deletion that a crash cuts short is finished by the next start", () =>
  simulate(1, async (world) => {
    const { site, drive, topic } = await siteWithDisks(world);
    drive.fault = ({ kind }) => (kind === "rename" || kind === "remove" ? "EBUSY" : undefined);
    await site.catalog.delete(site.client, topic);
    await world.scheduler.sleep(1000);
    drive.fault = () => undefined;
    await site.restart("power-cut");
    await site.end("stop");
    expect(drive.files.files().filter((path) => /\/t-|release/.test(path))).toEqual([]);
  }));

test("topics whose names differ only in case are refused where the file system ignores case", () =>
  simulate(1, async (world) => {
    const { site, drive } = await siteWithDisks(world);
    await site.catalog.create(site.client, "T", 1);
    await site.catalog.create(site.client, "orders", 1);
    await site.end("stop");
    drive.files.swap("/b/TAILRACE.JSON", drive.files.find("/b/tailrace.json"));
    await site.start();
    expect(await createTopic(site.client, "Orders", 1)).toMatchObject({
      error: Errors.INVALID_TOPIC_EXCEPTION,
      errorMessage: expect.stringContaining("only in case"),
    });
  }));

test("a long recovery tells in the log how far it has come", () =>
  simulate(1, async (world) => {
    const { site, drive, topic } = await siteWithDisks(world);
    await site.append(topic.partitions);
    drive.slowestCallMs = 60_000;
    await site.restart("kill");
    expect(site.logged("info")).toContainEqual(expect.stringMatching(/^Recovering: .* of 4 partitions checked/));
  }));

test.each(["kill", "power-cut"] as const)(
  "a %s at any step of a first start leaves directories that start",
  async (how) => {
    for (let step = 1, hasCrashed = true; hasCrashed; step++) {
      hasCrashed = await simulate(step, async (world) => {
        const site = new Site(world, { "log.dirs": "/a,/b" });
        site.machine.crashAtStep(step, how);
        await site.start().catch((error: unknown) => expect(site.machine.running, String(error)).toBe(false));
        if (site.machine.running) return false;
        site.settings["log.dirs"] = "/b,/a";
        await site.start();
        await site.append((await site.catalog.create(site.client, "t", 2)).partitions);
        await site.restart("power-cut");
        await site.audit();
        return true;
      });
    }
  },
);

test("a fetch that is waiting when its directory fails gets the same error as any other", () =>
  simulate(1, async (world) => {
    const { site, drive, inB } = await siteWithDisks(world);
    const waiting = fetch(site.connect(), inB[0], inB[0].promisedEnd, GIB, 60_000);
    await world.scheduler.sleep(100);
    drive.fault = ({ kind, path }) => (kind === "sync" && path.startsWith("/b/") ? "EIO" : undefined);
    await site.write([inB[1]]);
    expect((await waiting).error).toBe(OFFLINE);
  }));
