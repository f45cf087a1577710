import { expect, test } from "vitest";
import { KIB } from "../../src/base/bytes.ts";
import type { ClusterMetadata } from "../../src/metadata/cluster-metadata.ts";
import { FileMetadataStore } from "../../src/metadata/file-store.ts";
import { Errors } from "../../src/protocol/errors.ts";
import type { Machine } from "../simulation/world/machine.ts";
import { simulate } from "../simulation/world/world.ts";
import { creation, DIRECTORY, LOG_FILE, newTopic, openMetadata, startMetadata, topicNames } from "./fixtures.ts";

const UNUSABLE = { name: "StartError", code: "DATA_DIR_UNUSABLE", message: expect.stringContaining(LOG_FILE) };
const STORAGE_ERROR = { error: Errors.KAFKA_STORAGE_ERROR };

/** Tells a story that begins with a running broker that has the topic "a". */
function story(tell: (machine: Machine, metadata: ClusterMetadata) => Promise<void>) {
  return () =>
    simulate(1, async (world) => {
      const machine = world.addMachine();
      const metadata = await startMetadata(machine.boot());
      await metadata.change(creation(newTopic("a")));
      await tell(machine, metadata);
    });
}

async function namesAfterPowerCut(machine: Machine) {
  machine.drive.fault = () => undefined;
  machine.crash("power-cut");
  return topicNames(await openMetadata(machine.boot()));
}

/** Appends a megabyte, of which only the last 20 KB matter. */
async function churn(metadata: ClusterMetadata) {
  for (let i = 0; i < 50; i++) {
    await metadata.change(() => ({
      records: [
        { type: "configs", resource: { kind: "broker", nodeId: 1 }, changes: [["x", `${i}`.padEnd(20 * KIB)]] },
      ],
      result: undefined,
    }));
  }
}

test("a first start costs four syncs, and each change one", () =>
  simulate(1, async (world) => {
    const machine = world.addMachine();
    const metadata = await startMetadata(machine.boot());
    expect(machine.drive.syncs).toHaveLength(4);
    await metadata.change(creation(newTopic("a", 5000), newTopic("b", 5000)));
    expect(machine.drive.syncs).toHaveLength(5);
  }));

test("an append after a stale sequence number stores nothing", () =>
  simulate(1, async (world) => {
    const store = await FileMetadataStore.open(world.addMachine().boot(), DIRECTORY);
    const seen: string[] = [];
    await store.follow({
      apply: ({ sequence, bytes }) => seen.push(`${sequence} ${bytes.toString()}`),
      capture: () => expect.unreachable(),
    });
    expect(await store.append(0, Buffer.from("first"))).toBe(true);
    expect(await store.append(0, Buffer.from("stale"))).toBe(false);
    expect(await store.append(1, Buffer.from("second"))).toBe(true);
    expect(seen).toEqual(["1 first", "2 second"]);
  }));

test(
  "a tail torn at any byte is cut, and the log goes on from there",
  story(async (machine, metadata) => {
    const before = machine.drive.files.read(LOG_FILE);
    await metadata.change(creation(newTopic("torn")));
    const entry = machine.drive.files.read(LOG_FILE).subarray(before.length);
    for (let kept = 1; kept < entry.length; kept++) {
      for (const rest of [Buffer.alloc(0), Buffer.alloc(entry.length - kept, 0xff)]) {
        machine.drive.files.put(LOG_FILE, Buffer.concat([before, entry.subarray(0, kept), rest]));
        await (await openMetadata(machine.boot())).change(creation(newTopic("b")));
        expect(await namesAfterPowerCut(machine)).toEqual(["a", "b"]);
      }
    }
    expect(machine.log).toContainEqual(
      expect.objectContaining({ level: "warn", message: expect.stringContaining(LOG_FILE) }),
    );
  }),
);

test(
  "damage to any byte of a synced entry, even the last, refuses the start and changes nothing",
  story(async (machine) => {
    const sound = machine.drive.files.read(LOG_FILE);
    for (let position = 0; position < sound.length; position++) {
      const damaged = Buffer.from(sound);
      damaged[position]! ^= 1 << (position % 8);
      machine.drive.files.put(LOG_FILE, damaged);
      const opening = openMetadata(machine.boot());
      const isInOneMark = position >= 4 && position < 28;
      if (isInOneMark) {
        expect(topicNames(await opening)).toEqual(["a"]);
      } else {
        await expect(opening).rejects.toMatchObject(UNUSABLE);
        expect(machine.drive.files.read(LOG_FILE)).toEqual(damaged);
        expect(machine.drive.openDescriptors).toBe(0);
      }
    }
  }),
);

test(
  "a file that has lost synced bytes from its end refuses the start",
  story(async (machine) => {
    const sound = machine.drive.files.read(LOG_FILE);
    for (let length = 0; length < sound.length; length++) {
      machine.drive.files.put(LOG_FILE, sound.subarray(0, length));
      await expect(openMetadata(machine.boot())).rejects.toMatchObject(UNUSABLE);
    }
  }),
);

test.each([
  ["version", [0, 1]],
  ["type", [0, 0, 99]],
])("records of an unknown %s refuse the start", (_, bytes) =>
  simulate(1, async (world) => {
    const machine = world.addMachine();
    await (await FileMetadataStore.open(machine.boot(), DIRECTORY)).append(0, Buffer.from(bytes));
    await expect(openMetadata(machine.boot())).rejects.toMatchObject(UNUSABLE);
    expect(machine.drive.openDescriptors).toBe(0);
  }),
);

test(
  "snapshots bound the file's size",
  story(async (machine, metadata) => {
    await churn(metadata);
    await metadata.close();
    expect(machine.drive.files.files()).toEqual([LOG_FILE]);
    expect(machine.drive.files.read(LOG_FILE).length).toBeLessThan(300 * KIB);
    const { image } = await openMetadata(machine.boot());
    expect(image.brokerConfigs(1).get("x")?.trim()).toBe("49");
    expect(topicNames({ image })).toEqual(["a"]);
  }),
);

test.each(["create", "write", "sync"])("a snapshot whose %s fails is put off, and costs no change", (failing) =>
  story(async (machine, metadata) => {
    machine.drive.fault = ({ kind, path }) => (kind === failing && path.endsWith(".tmp") ? "ENOSPC" : undefined);
    // The descriptor in use must not be one that was opened by the temporary name.
    await metadata.close();
    const reopened = await openMetadata(machine.boot());
    await churn(reopened);
    await reopened.change(creation(newTopic("b")));
    expect(machine.drive.files.files()).toEqual([LOG_FILE]);
    expect(machine.drive.openDescriptors).toBe(1);
    expect(machine.log.filter(({ message }) => message.includes("put off"))).toHaveLength(2);
    expect(await namesAfterPowerCut(machine)).toEqual(["a", "b"]);
  })(),
);

test(
  "a full disk fails that change only",
  story(async (machine, metadata) => {
    const { capacityBytes } = machine.drive;
    machine.drive.capacityBytes = machine.drive.files.usedBytes();
    const large = newTopic("large", 1, { configs: [{ name: "x", value: "x".repeat(20 * KIB) }] });
    expect(await metadata.tryChange(creation(large))).toMatchObject(STORAGE_ERROR);
    expect(topicNames(metadata)).toEqual(["a"]);
    machine.drive.capacityBytes = capacityBytes;
    await metadata.change(creation(newTopic("b")));
    expect(await namesAfterPowerCut(machine)).toEqual(["a", "b"]);
  }),
);

test(
  "after a failed sync nothing more is stored until a restart",
  story(async (machine, metadata) => {
    machine.drive.fault = ({ kind }) => (kind === "sync" ? "EIO" : undefined);
    expect(await metadata.tryChange(creation(newTopic("b")))).toMatchObject(STORAGE_ERROR);
    machine.drive.fault = () => undefined;
    expect(await metadata.tryChange(creation(newTopic("c")))).toMatchObject(STORAGE_ERROR);
    expect(topicNames(metadata)).toEqual(["a"]);
    await (await startMetadata(machine.boot())).change(creation(newTopic("d")));
    expect(await namesAfterPowerCut(machine)).toEqual(["a", "d"]);
  }),
);
