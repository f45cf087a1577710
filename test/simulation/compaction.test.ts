import { expect, test, vi } from "vitest";
import { KIB, MIB } from "../../src/base/bytes.ts";
import { Health } from "../../src/log/directory/health.ts";
import { History } from "./upkeep/history.ts";
import { consume, type Entry, write } from "./upkeep/keyed-log.ts";
import { type Rig, withRig } from "./upkeep/rig.ts";
import { seeds } from "./workload/crashes.ts";
import { alterTopic, deleteTopic, listOffset, MAX_TIMESTAMP, type Settings, type Target } from "./workload/requests.ts";
import { DATA_DIR } from "./workload/site.ts";
import { Random } from "./world/random.ts";

const BROKER = { "log.cleaner.backoff.ms": 50, "transaction.partition.verification.enable": "false" };
const EAGER = { "cleanup.policy": "compact", "min.cleanable.dirty.ratio": 0, "internal.segment.bytes": 2200 };
const LEFTOVERS = /\.(swap|deleted)$/;

/** A batch for each key. Two of the default size fill a segment. */
async function put(rig: Rig, target: Target, keys: string, valueBytes = 1000): Promise<void> {
  for (const key of keys)
    await write(rig.client, target, [{ key, value: "v".repeat(valueBytes) }], { timestampMs: rig.machine.nowMs() });
}

async function keysOf(rig: Rig, target: Target): Promise<string> {
  return (await consume(rig.client, target)).entries.map(({ key }) => key).join("");
}

/** A topic that has these records, and is not compacted until `compact` is called. */
async function filled(rig: Rig, name: string, keys: string, settings: Settings = {}) {
  const target = await rig.topic(name, { ...EAGER, "cleanup.policy": "delete", ...settings });
  await put(rig, target, keys);
  return { ...target, compact: () => alterTopic(rig.client, name, { "cleanup.policy": "compact" }) };
}

test.each(seeds(10))("the log matches the model, under readers, kills and power cuts (seed %i)", (seed) => {
  const shape = new Random(seed);
  const broker = {
    ...BROKER,
    "log.cleaner.dedupe.buffer.size": shape.pick([600, 2000, MIB]),
    "log.cleaner.io.buffer.size": shape.pick([0, 4 * KIB]),
  };
  return withRig(
    broker,
    async (rig) => {
      const { machine } = rig;
      const { random } = rig.world;
      const deleteRetentionMs = random.pick([0, 300, 2000]);
      const target = await rig.topic("t", {
        ...EAGER,
        "internal.segment.bytes": random.pick([800, 3000]),
        "index.interval.bytes": random.pick([0, 4096]),
        "min.cleanable.dirty.ratio": random.pick([0, 0.4]),
        "delete.retention.ms": deleteRetentionMs,
        "file.delete.delay.ms": 500,
      });
      const history = new History(rig, target, random.pick([3, 15, 60]), deleteRetentionMs);
      let isWriting = false;
      const work = async () => {
        isWriting = true;
        for (let step = 0; step < 35; step++)
          await history.writeAnything().then(() => rig.sleep(random.magnitude(0.1, 40)));
        isWriting = false;
      };
      const read = async () => {
        const client = rig.connect();
        while (isWriting) await history.audit(client).then(() => rig.sleep(20));
      };

      for (let shift = 0; shift < 5; shift++) {
        const how = random.pick(["kill", "power-cut"] as const);
        machine.crashAtStep(random.integer(20, 400), how);
        await rig.untilCrash(work, read);
        if (machine.running) machine.crash(how);
        machine.crashAtStep(random.integer(1, 40), "power-cut");
        await rig.untilCrash(() => rig.start());
        await rig.restart("power-cut");
        await history.reconcile();
        await history.audit();
      }
      await history.endTransactions();
      await alterTopic(rig.client, "t", { "max.compaction.lag.ms": 1 });
      await rig.sleep(10_000);
      await rig.restart("stop");
      await history.auditClean();
      expect(rig.files(target, LEFTOVERS)).toEqual([]);
      expect(machine.log.filter(({ level }) => level === "error")).toEqual([]);
    },
    seed,
  );
});

test.each(["kill", "power-cut"] as const)("a %s at any step of a cleaning loses nothing", async (how) => {
  for (let step = 1, hasCrashed = true; hasCrashed; step++) {
    await withRig(BROKER, async (rig) => {
      const settings = {
        ...EAGER,
        "cleanup.policy": "delete",
        "internal.segment.bytes": 700,
        "delete.retention.ms": 0,
      };
      const target = await rig.topic("t", { ...settings, "file.delete.delay.ms": 0, "max.compaction.lag.ms": 1 });
      const history = new History(rig, target, 4, 0);
      for (let i = 0; i < 9; i++) await history.writeAnything();
      await history.endTransactions();
      await alterTopic(rig.client, "t", { "cleanup.policy": "compact" });
      rig.machine.crashAtStep(step, how);
      await rig.sleep(1500);
      hasCrashed = !rig.machine.running;
      // What the first start makes of a kill must also outlast a power cut.
      await rig.restart("kill");
      await rig.restart("power-cut");
      await history.audit();
      await rig.sleep(800);
      await history.auditClean();
      expect(step).toBeGreaterThan(hasCrashed ? 0 : 30);
    });
  }
});

test("it waits for the dirty ratio, merges small segments, and does not start over after a restart", () =>
  withRig(BROKER, async (rig) => {
    const target = await filled(rig, "t", "aaaaaabcd", { "min.cleanable.dirty.ratio": 0.5 });
    await target.compact();
    await rig.sleep(1000);
    expect(await keysOf(rig, target)).toBe("abcd");
    await put(rig, target, "aa");
    await rig.restart("stop");
    await rig.sleep(1000);
    expect(await keysOf(rig, target)).toBe("abcdaa");
    await put(rig, target, "aa");
    await rig.sleep(1000);
    expect(await keysOf(rig, target)).toBe("bcdaa");
    expect(rig.files(target, /\.log$/).length).toBeLessThanOrEqual(4);
  }));

test("a segment in which nothing changes is not written again", () =>
  withRig(BROKER, async (rig) => {
    const target = await filled(rig, "t", "abcdeeg");
    await target.compact();
    await rig.sleep(1000);
    expect(await keysOf(rig, target)).toBe("abcdeg");
    expect(rig.files(target, LEFTOVERS)).toEqual([expect.stringMatching(/^0+4\.log/)]);
  }));

test.each([
  ["all stay", "abcdefg", "abcdefg"],
  ["all go", "aabbabc", "abc"],
])("a segment whose batches %s is not read again", (_, keys, left) =>
  withRig({ ...BROKER, "log.cleaner.io.buffer.size": 1100 }, async (rig) => {
    const target = await filled(rig, "t", keys);
    const firstPath = `${rig.directoryOf(target)}/00000000000000000000.log`;
    let readCount = 0;
    rig.machine.drive.fault = ({ kind, path }) => void (readCount += Number(kind === "read" && path === firstPath));
    await target.compact();
    await rig.sleep(1000);
    // One for each batch, and one for the last, which may have to stay.
    expect(readCount).toBe(keys === left ? 2 : 3);
    expect(await keysOf(rig, target)).toBe(left);
  }),
);

test.each([
  ["stays whole", 0, "abccdde"],
  ["is judged", 1, "abaccdd"],
])("damage between the two reads, to a batch that %s, is not copied", (_, index, keys) =>
  withRig(BROKER, async (rig) => {
    const target = await filled(rig, "t", "", { "internal.segment.bytes": 4400 });
    await put(rig, target, keys + "xyz");
    const { drive } = rig.machine;
    const path = `${rig.directoryOf(target)}/00000000000000000000.log`;
    await rig.restart("stop");
    let damaged: Uint8Array | undefined;
    drive.fault = (call) => {
      if (damaged !== undefined || !call.path.endsWith(".swap")) return;
      drive.files.flipBit(path, 500 + 3 * 1070 * index);
      damaged = drive.files.read(path);
    };
    await target.compact();
    await rig.sleep(500);
    expect(drive.files.read(path)).toEqual(damaged);
    expect(rig.complaints).toContainEqual(expect.stringMatching(/^Compaction of t-0 .*0\.log/));
  }),
);

test.each(seeds(12))(
  "long runs that go or stay, in batches of any size, leave the newest records (seed %i)",
  (seed) => {
    const shape = new Random(seed);
    const broker = {
      ...BROKER,
      "log.cleaner.dedupe.buffer.size": shape.pick([8 * KIB, 64 * KIB, MIB]),
      "log.cleaner.io.buffer.size": shape.pick([200, 6 * KIB, 64 * KIB]),
    };
    const story = async (rig: Rig) => {
      const { random } = rig.world;
      const settings = { "internal.segment.bytes": 60 * KIB, "delete.retention.ms": 0, "max.compaction.lag.ms": 1 };
      const target = await filled(rig, "t", "", { ...settings, "retention.ms": -1 });
      const newest = new Map<string | null, Entry>();
      for (let round = 0; round < 2; round++) {
        await alterTopic(rig.client, "t", { "cleanup.policy": "delete" });
        for (let run = 0; run < 15; run++) {
          const [keyCount, maxRecords] = [random.pick([2, 300, 1e9]), random.pick([1, 1, 8, 300])];
          for (let count = random.integer(1, maxRecords > 8 ? 2 : 12); count > 0; count--) {
            const records = Array.from({ length: random.integer(1, maxRecords) }, () => ({
              key: `k${random.integer(1, keyCount)}`,
              value: random.chance(0.02) ? null : "v".repeat(random.integer(0, 200)),
            }));
            const options = { compression: random.pick(["none", "none", "lz4"] as const), timestampMs: 1 };
            for (const entry of await write(rig.client, target, records, options)) newest.set(entry.key, entry);
          }
        }
        await target.compact();
        await rig.sleep(5000);
        const live = [...newest.values()].filter(({ value }) => value !== null).sort((a, b) => a.offset - b.offset);
        expect((await consume(rig.client, target)).entries).toEqual(live);
      }
      expect(rig.complaints).toEqual([]);
    };
    return withRig(broker, story, seed);
  },
);

test("records stay for the minimum lag, and leave the active segment after the maximum", () =>
  withRig(BROKER, async (rig) => {
    const target = await rig.topic("t", { ...EAGER, "min.compaction.lag.ms": 2000, "max.compaction.lag.ms": 5000 });
    await put(rig, target, "aaaaa");
    await rig.sleep(1500);
    expect(await keysOf(rig, target)).toBe("aaaaa");
    await rig.sleep(2000);
    expect(await keysOf(rig, target)).toBe("aa");
    await rig.sleep(2000);
    expect(await keysOf(rig, target)).toBe("a");
  }));

test("a horizon changes no timestamp, however large, and lookups by time follow what is left", () =>
  withRig(BROKER, async (rig) => {
    const never = "9223372036854775807";
    const settings = {
      "max.compaction.lag.ms": 500,
      "message.timestamp.after.max.ms": never,
      "delete.retention.ms": never,
    };
    const target = await rig.topic("t", { ...EAGER, ...settings });
    const nowMs = rig.machine.nowMs();
    const written = [
      ...(await write(
        rig.client,
        target,
        [
          { key: "a", timestampMs: 2 ** 53 - 3 },
          { key: "b", timestampMs: 2 ** 53 - 2 },
        ],
        {},
      )),
      ...(await write(
        rig.client,
        target,
        [
          { key: "c", timestampMs: -1 },
          { key: "d", timestampMs: nowMs },
        ],
        {},
      )),
    ];
    await write(rig.client, target, [{ key: "e", value: "" }], { timestampMs: 2 ** 53 - 1 });
    written.push(...(await write(rig.client, target, [{ key: "e", value: "" }], { timestampMs: nowMs })));
    await rig.sleep(2000);
    expect((await consume(rig.client, target)).entries).toEqual(written);
    expect(await listOffset(rig.client, target, MAX_TIMESTAMP)).toMatchObject({ offset: 1 });
  }));

test("records with no key, from before the topic was compacted, are removed with a warning", () =>
  withRig(BROKER, async (rig) => {
    const target = await filled(rig, "t", "a");
    await write(rig.client, target, [{ value: "v" }], {});
    await put(rig, target, "bc");
    await target.compact();
    await rig.sleep(1000);
    expect((await consume(rig.client, target)).entries.map(({ offset }) => offset)).toEqual([0, 2, 3]);
    expect(rig.complaints).toContainEqual(expect.stringMatching(/removed 1 records from t-0/));
  }));

test.each([
  ["a value", 500],
  ["a base offset", 7],
])("damage to %s is named and left in place, and other logs are cleaned", (_, position) =>
  withRig(BROKER, async (rig) => {
    const [bad, good] = [await filled(rig, "bad", "aaaaaaa"), await filled(rig, "good", "aaaaaaa")];
    await rig.restart("stop");
    const path = `${rig.directoryOf(bad)}/00000000000000000002.log`;
    rig.machine.drive.files.flipBit(path, position);
    const damaged = rig.machine.drive.files.read(path);
    await bad.compact();
    await good.compact();
    await rig.sleep(10_000);
    expect(await keysOf(rig, good)).toBe("aa");
    expect(rig.machine.drive.files.read(path)).toEqual(damaged);
    expect(rig.complaints.filter((line) => line.startsWith("Compaction of bad-0"))).toEqual([
      expect.stringContaining(path),
    ]);
  }),
);

test("a write that fails costs only that cleaning", () =>
  withRig(BROKER, async (rig) => {
    const target = await filled(rig, "t", "aaaaa");
    rig.machine.drive.fault = ({ kind, path }) => (kind === "write" && path.endsWith(".swap") ? "ENOSPC" : undefined);
    await target.compact();
    await rig.sleep(500);
    await put(rig, target, "b");
    expect(rig.files(target, LEFTOVERS)).toEqual([]);
    expect(await keysOf(rig, target)).toBe("aaaaab");
    rig.machine.drive.fault = () => undefined;
    await rig.sleep(2000);
    expect(await keysOf(rig, target)).toBe("aab");
  }));

test("on a full disk it passes over a segment that has no room, and keeps the tombstones that follow", () =>
  withRig({ ...BROKER, "log.min.free.bytes": 0 }, async (rig) => {
    const { drive } = rig.machine;
    const target = await filled(rig, "t", "", { "internal.segment.bytes": 200 * KIB, "delete.retention.ms": 0 });
    await put(rig, target, "xab", 65 * KIB);
    await put(rig, target, "c", 65 * KIB);
    await write(rig.client, target, [{ key: "x" }], { timestampMs: rig.machine.nowMs() });
    await put(rig, target, "cc", 65 * KIB);
    await put(rig, target, "c", 10 * KIB);
    await put(rig, target, "d", 195 * KIB);
    await rig.restart("stop");
    await alterTopic(rig.client, "t", { "file.delete.delay.ms": 0 });
    await rig.sleep(2000);
    drive.capacityBytes = drive.files.usedBytes() + 100 * KIB;
    await target.compact();
    await rig.sleep(600);
    expect(await keysOf(rig, target)).toBe("xabxcd");
    expect(rig.complaints).toContainEqual(expect.stringMatching(/no room to rewrite .*0\.log/));
    // What that freed is room enough.
    await rig.sleep(4000);
    expect(await keysOf(rig, target)).toBe("abcd");
  }));

test("it keeps to its rate, over all threads, and a stop does not wait for it", () =>
  withRig({ ...BROKER, "log.cleaner.threads": 2, "log.cleaner.io.max.bytes.per.second": 10_000 }, async (rig) => {
    const targets = [await filled(rig, "t", "a".repeat(21)), await filled(rig, "u", "a".repeat(21))];
    for (const target of targets) await target.compact();
    await rig.sleep(5500);
    for (const target of targets) expect(rig.files(target, /swap/)).toHaveLength(1);
    const stopMs = rig.machine.nowMs();
    await rig.broker.stop();
    expect(rig.machine.nowMs() - stopMs).toBeLessThan(150);
    for (const target of targets) expect(rig.files(target, LEFTOVERS)).toEqual([]);
    await rig.restart("stop");
    await rig.sleep(10_000);
    for (const target of targets) expect(await keysOf(rig, target)).toBe("aa");
  }));

test("retention, and a new topic of the same name, may overtake a cleaning", () =>
  withRig({ ...BROKER, "log.cleaner.io.max.bytes.per.second": 20_000 }, async (rig) => {
    const first = await filled(rig, "t", "a".repeat(21));
    await first.compact();
    await rig.sleep(1500);
    await deleteTopic(rig.client, "t");
    const second = await filled(rig, "t", "b".repeat(20) + "c");
    await second.compact();
    await rig.sleep(1500);
    await alterTopic(rig.client, "t", { "cleanup.policy": "compact,delete", "retention.bytes": 4000 });
    await rig.sleep(2000);
    await rig.restart("stop");
    expect(await keysOf(rig, second)).toBe("bc");
    expect(rig.files(second, LEFTOVERS)).toEqual([]);
    expect(rig.machine.log.filter(({ level }) => level === "error")).toEqual([]);
  }));

test.each([{ "log.cleaner.enable": "false" }, { "log.cleaner.threads": 0 }])("%j turns it off", (setting) =>
  withRig({ ...BROKER, ...(setting as Settings) }, async (rig) => {
    const target = await filled(rig, "t", "aaaaa");
    await target.compact();
    await rig.sleep(1000);
    expect(await keysOf(rig, target)).toBe("aaaaa");
  }),
);

test("a key map too large for the processor's cache gives the same result", () =>
  withRig(BROKER, async (rig) => {
    const target = await rig.topic("t", { ...EAGER, "internal.segment.bytes": MIB, "max.compaction.lag.ms": 500 });
    for (const step of [1, 3]) {
      const records = Array.from({ length: 45_000 }, (_, i) => ({ key: `k${i * step}`, value: `${step}` }));
      await write(rig.client, target, records, { timestampMs: rig.machine.nowMs() });
      await rig.sleep(2000);
    }
    const { entries } = await consume(rig.client, target);
    expect([entries.length, new Set(entries.map(({ key }) => key)).size]).toEqual([75_000, 75_000]);
    expect(entries.filter(({ value }) => value === "3")).toHaveLength(45_000);
  }));

test("a start with no checkpoint does not replay the journal over compacted segments", () =>
  withRig(BROKER, async (rig) => {
    const target = await filled(rig, "t", "aabbaaccbbdde");
    await target.compact();
    await rig.sleep(2000);
    expect(await keysOf(rig, target)).toBe("acbde");
    rig.machine.crash("kill");
    rig.machine.drive.files.swap(`${DATA_DIR}/checkpoint`, undefined);
    await rig.start();
    expect(await keysOf(rig, target)).toBe("acbde");
    expect(rig.complaints).toEqual([expect.stringContaining("no checkpoint")]);
  }));

test("a file system that reports no size is compacted", ({ onTestFinished }) => {
  const nothing = { totalBytes: 0, usedBytes: 0, freeBytes: 0, deviceId: 0 };
  const spy = vi.spyOn(Health.prototype, "space").mockReturnValue(nothing);
  onTestFinished(() => spy.mockRestore());
  return withRig(BROKER, async (rig) => {
    const target = await filled(rig, "t", "aabbc");
    await target.compact();
    await rig.sleep(2000);
    expect([await keysOf(rig, target), rig.complaints]).toEqual(["abc", []]);
  });
});
