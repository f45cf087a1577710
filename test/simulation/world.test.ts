import { describe, expect, test } from "vitest";
import { readFile, replaceFile } from "../../src/base/files.ts";
import { simulate } from "./world/world.ts";

const filled = (character: string, sizeBytes: number) => Buffer.alloc(sizeBytes, character);

/** The distinct results of a story over many seeds. */
async function outcomes(story) {
  const seen = new Set();
  for (let seed = 1; seed <= 150; seed++) {
    seen.add(await simulate(seed, (world) => story(world.addMachine(), world)));
  }
  return [...seen].sort((a, b) => (String(a) < String(b) ? -1 : 1));
}

async function durableFile(disk, path, bytes) {
  await replaceFile(disk, path, [bytes]);
  return disk.open(path, "existing");
}

/** One character a sector, with a dot for zeros. */
const sectors = (machine, path) =>
  [...machine.drive.files.read(path)]
    .filter((_, position) => position % 512 === 0)
    .map((byte) => (byte === 0 ? "." : String.fromCharCode(byte)))
    .join("");

describe("the simulated disk", () => {
  test("a power cut loses, tears and reorders unsynced writes, and keeps synced ones", async () => {
    const seen = await outcomes(async (machine) => {
      const { disk } = machine.boot();
      const fd = await durableFile(disk, "/f", filled("a", 512));
      disk.write(fd, [filled("b", 512), filled("c", 512)], 512);
      machine.crash("power-cut");
      return sectors(machine, "/f");
    });
    expect(seen).toEqual(expect.arrayContaining(["a", "a..", "a.c", "ab", "ab.", "abc"]));
    expect(seen.filter((text) => !/^a([b.][c.]?)?$/.test(text))).toEqual([]);
  });

  test("a sync covers only what was written before it was called", async () => {
    const seen = await outcomes(async (machine) => {
      const { disk } = machine.boot();
      const fd = await durableFile(disk, "/f", filled("a", 1024));
      disk.write(fd, [filled("b", 512)], 0);
      const synced = disk.sync(fd);
      disk.write(fd, [filled("c", 512)], 512);
      await synced;
      machine.crash("power-cut");
      return sectors(machine, "/f");
    });
    expect(seen).toEqual(["ba", "bc"]);
  });

  test("an unsynced truncation can be undone", async () => {
    const seen = await outcomes(async (machine) => {
      const { disk } = machine.boot();
      disk.truncate(await durableFile(disk, "/f", filled("a", 1024)), 512);
      machine.crash("power-cut");
      return sectors(machine, "/f");
    });
    expect(seen).toEqual(["a", "a.", "aa"]);
  });

  test("names are lost one by one until their directory is synced, and a rename is whole", async () => {
    const seen = await outcomes(async (machine) => {
      const { disk } = machine.boot();
      await durableFile(disk, "/a", filled("a", 1));
      disk.rename("/a", "/b");
      await disk.sync(disk.open("/c", "create"));
      machine.crash("power-cut");
      return machine.drive.files.files().join(" ");
    });
    expect(seen).toEqual(["/a", "/a /c", "/b", "/b /c"]);
  });

  test("a kill keeps the page cache, which a later power cut can still lose", async () => {
    const seen = await outcomes(async (machine) => {
      const { disk } = machine.boot();
      disk.write(await durableFile(disk, "/f", filled("a", 512)), [filled("b", 512)], 0);
      machine.crash("kill");
      const afterKill = sectors(machine, "/f");
      machine.crash("power-cut");
      return afterKill + sectors(machine, "/f");
    });
    expect(seen).toEqual(["ba", "bb"]);
  });

  test("a sync that follows a failed one does not save its pages", async () => {
    const seen = await outcomes(async (machine) => {
      const { disk } = machine.boot();
      const fd = await durableFile(disk, "/f", filled("a", 512));
      disk.write(fd, [filled("b", 512)], 0);
      machine.drive.fault = () => "EIO";
      await expect(disk.sync(fd)).rejects.toMatchObject({ code: "EIO" });
      machine.drive.fault = () => undefined;
      await disk.sync(fd);
      machine.crash("power-cut");
      return sectors(machine, "/f");
    });
    expect(seen).toEqual(["a", "b"]);
  });

  test("replaceFile leaves the old contents or the new, at whichever step the power goes", async () => {
    const seen = await outcomes(async (machine, { random }) => {
      const { disk } = machine.boot();
      await replaceFile(disk, "/f", [Buffer.from("old")]);
      machine.crashAtStep(random.integer(1, 6), "power-cut");
      await Promise.race([replaceFile(disk, "/f", [Buffer.from("new")]), machine.crashed]);
      expect(machine.running).toBe(false);
      return String(await readFile(machine.boot().disk, "/f"));
    });
    expect(seen).toEqual(["new", "old"]);
  });

  test("a full disk takes the part of a write that fits", () =>
    simulate(1, async (world) => {
      const machine = world.addMachine();
      const { disk } = machine.boot();
      machine.drive.capacityBytes = 8192;
      const fd = disk.open("/f", "create");
      expect(() => disk.write(fd, [filled("a", 10_000)], 0)).toThrow("ENOSPC");
      expect([disk.sizeOf("/f"), disk.space("/").freeBytes]).toEqual([8192, 0]);
      disk.write(fd, [filled("b", 8192)], 0);
    }));

  test.each([
    ["used while closed", (disk, fd) => [disk.close(fd), disk.truncate(fd, 0)]],
    ["closed with a call in flight", (disk, fd) => [disk.sync(fd), disk.close(fd)]],
  ])("a descriptor that is %s fails the run, even if the error is caught", async (message, misuse) => {
    const run = simulate(7, async (world) => {
      const { disk } = world.addMachine().boot();
      expect(() => misuse(disk, disk.open("/f", "create"))).toThrow(message);
    });
    await expect(run).rejects.toThrow(new RegExp(`^Seed 7: .*${message}`));
  });

  test("the lowest free descriptor is used first", () =>
    simulate(1, async (world) => {
      const { disk } = world.addMachine().boot();
      const [first, second] = ["/a", "/b", "/c"].map((path) => disk.open(path, "create"));
      disk.close(second);
      disk.close(first);
      expect(disk.open("/d", "create")).toBe(first);
    }));
});

test("events run in order of time, and of scheduling within one time", () =>
  simulate(1, async ({ scheduler, random }) => {
    const events = Array.from({ length: 500 }, (_, order) => ({ atMs: random.integer(0, 50), order }));
    const ran: unknown[] = [];
    for (const event of events) scheduler.at(event.atMs, () => ran.push(event));
    await scheduler.sleep(51);
    expect(ran).toEqual(events.toSorted((a, b) => a.atMs - b.atMs));
  }));
