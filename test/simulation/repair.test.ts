import { expect, test } from "vitest";
import { TUNING } from "../../src/log/tuning.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { baseOffsetOf, hasValidCrc, LEADER_EPOCH_AT, MAGIC_AT } from "../../src/protocol/records/batch.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { append } from "../support/records.ts";
import { seeds } from "./workload/crashes.ts";
import { History, type Written } from "./workload/history.ts";
import { damageFound, findings, runRepair } from "./workload/inspector.ts";
import { splitBatches } from "./workload/ledger.ts";
import { randomPlan } from "./workload/plan.ts";
import { fetch } from "./workload/requests.ts";
import { DATA_DIR, Site } from "./workload/site.ts";
import { Story } from "./workload/story.ts";
import { simulate, type World } from "./world/world.ts";

const PRODUCERS = [1, 2, 3];

const filesIn = (site: Site, directory: string, suffix = "") =>
  site.machine.drive.files.files(`${DATA_DIR}/${directory}`).filter((path) => path.endsWith(suffix));

/** A stopped or killed broker with a random history in `t-0`. A neighbour's records may be in the journal alone. */
async function storedHistory(world: World) {
  const { random } = world;
  const tuning = { ...TUNING, ownSyncBytes: random.pick([1, 1, 400, TUNING.ownSyncBytes]) };
  const site = new Site(world, { "transaction.partition.verification.enable": "false" }, tuning);
  await site.start();
  const settings = { "internal.segment.bytes": random.pick([1100, 2500, 50_000]), "index.interval.bytes": 500 };
  const [partition, neighbour] = (await site.catalog.create(site.client, "t", 2, settings)).partitions;
  const history = new History(site, partition);
  const producers = random.pick([[0], [0, ...PRODUCERS], PRODUCERS]);
  const steps = random.integer(5, 40);
  const restartAt = random.integer(0, 2 * steps);
  let checkpointedOffset = 0;
  for (let step = 0; step < steps; step++) {
    if (step === restartAt) {
      await site.restart("stop");
      checkpointedOffset = history.endOffset;
    }
    if (step > 0 && random.chance(0.35)) await history.end(random.pick(PRODUCERS), random.chance(0.5));
    else await history.write(random.pick(producers), random.integer(10, 600));
  }
  await site.append([neighbour]);
  await world.scheduler.sleep(100);
  const how = random.pick(["stop", "kill"] as const);
  await site.end(how);
  return { site, partition, neighbour, history, checkpointedOffset: how === "stop" ? Infinity : checkpointedOffset };
}

type Stored = Awaited<ReturnType<typeof storedHistory>>;

/** Flips a bit, zeroes a range, or cuts or removes a segment. Returns the batches that nothing can bring back. */
function harm({ site, history, checkpointedOffset }: Stored) {
  const { random } = site.world;
  const { files } = site.machine.drive;
  const path = random.pick(filesIn(site, "t-0", ".log"));
  const before = files.read(path);
  const batches = splitBatches(before).map((bytes) => ({ bytes, position: bytes.byteOffset - before.byteOffset }));
  let after: Buffer | undefined = Buffer.from(before);
  const kind = random.pick(["flip", "flip", "header", "header", "zero", "cut", "remove"]);
  const victim = random.pick(batches);
  const inVictim = random.integer(0, kind === "header" ? 20 : victim.bytes.length - 1);
  const at = victim.position + inVictim;
  if (kind === "zero") after.fill(0, at, Math.min(after.length, at + random.integer(30, 900)));
  else if (kind === "cut") after = after.subarray(0, random.chance(0.3) ? victim.position : at);
  else if (kind === "remove") after = undefined;
  else after[at] ^= 1 << random.integer(0, 7);
  files.put(path, after);

  const journal = filesIn(site, "journal").map((file) => files.read(file));
  const isHealed = (bytes: Buffer) =>
    baseOffsetOf(bytes) >= checkpointedOffset && journal.some((it) => it.includes(bytes));
  const hit = batches
    .map(({ bytes, position }) => ({ bytes, left: after?.subarray(position, position + bytes.length) }))
    .filter(({ bytes, left }) => !left?.equals(bytes) && !isHealed(bytes));
  const lost = hit.map(({ bytes }) => history.written.find((it) => it.offset === baseOffsetOf(bytes))!);
  // Past the checkpoint, only its neighbours can show that a leader epoch is wrong.
  const isEpochAlone = /flip|header/.test(kind) && inVictim >= LEADER_EPOCH_AT && inVictim < MAGIC_AT;
  const mayGoUnseen = isEpochAlone && lost.length > 0 && lost[0].offset >= checkpointedOffset;
  const losesIndexes = random.chance(0.25);
  if (losesIndexes) for (const index of filesIn(site, "t-0", "index")) files.put(index, undefined);
  return { path, lost, badBytes: hit.flatMap(({ left }) => left ?? []), mayGoUnseen, losesIndexes };
}

const offsetsOf = (ranges: { offset: number; endOffset: number }[]) =>
  ranges.flatMap(({ offset, endOffset }) => Array.from({ length: endOffset - offset }, (_, i) => offset + i));

async function expectOnlyLostRefused({ site, partition, history }: Stored, lost: Written[]) {
  for (const written of site.world.random.shuffled(history.written)) {
    const { error, records } = await fetch(site.client, partition, written.offset, 5000);
    expect(error, `offset ${written.offset}`).toBe(lost.includes(written) ? Errors.CORRUPT_MESSAGE : 0);
    const batches = splitBatches(records!);
    const due = history.written.slice(history.written.indexOf(written)).slice(0, error ? 0 : batches.length || 1);
    expect(batches.map((bytes) => hasValidCrc(bytes) && baseOffsetOf(bytes))).toEqual(due.map((it) => it.offset));
  }
  if (lost.length > 0) expect(site.logged("error").join()).toContain("tailrace log verify --repair");
}

/** After a repair, with the broker stopped. */
async function expectMended(stored: Stored, { lost, badBytes, losesIndexes }: ReturnType<typeof harm>) {
  const { site, history, neighbour, checkpointedOffset } = stored;
  const { random } = site.world;
  expect(await damageFound(site)).toEqual([]);
  const aside = filesIn(site, "set-aside").map((path) => site.machine.drive.files.read(path));
  for (const bytes of badBytes) expect(bytes.length === 0 || aside.some((it) => it.includes(bytes))).toBe(true);

  const firstLine = site.machine.log.length;
  await site.start();
  const isInDoubt = lost.some((it) => losesIndexes || it.offset >= checkpointedOffset);
  const check = async () => {
    const { shown, reachedOffset } = await history.consumeCommitted();
    const stable = history.written.filter((it) => it.bytes && !lost.includes(it) && it.offset < reachedOffset);
    const due = stable.filter((it) => (it.transaction?.outcome ?? "committed") === "committed");
    const mayBeHidden = (it: Written) =>
      isInDoubt && it.transaction && it.offset < lost.at(-1)!.offset && !shown.includes(it);
    expect(shown.map((it) => it.offset)).toEqual(due.filter((it) => !mayBeHidden(it)).map((it) => it.offset));
    if (isInDoubt) expect(reachedOffset).toBeGreaterThanOrEqual(history.firstOpenOffset);
    else expect(reachedOffset).toBe(history.firstOpenOffset);
  };
  await check();
  for (const producerId of PRODUCERS) await history.end(producerId, random.chance(0.5));
  await history.write(0, 50);
  await check();
  await site.audit([neighbour]);

  // The files alone now tell the same story.
  await site.end("stop");
  for (const path of [`${DATA_DIR}/checkpoint`, ...filesIn(site, "t-0", "index")])
    site.machine.drive.files.put(path, undefined);
  await site.start();
  await check();
  expect(site.logged("error", firstLine)).toEqual([]);
}

test.each(seeds(60))("damage anywhere costs only the batches that it touches (seed %i)", (seed) =>
  simulate(seed, async (world) => {
    const { random } = world;
    const stored = await storedHistory(world);
    const { site, history } = stored;
    expect(await findings(site)).toEqual([]);
    const harmed = harm(stored);
    if (harmed.mayGoUnseen) return;
    const expectNamed = async () => {
      const ranges = (await damageFound(site)).map(({ range }) => ({
        offset: range!.fromOffset,
        endOffset: range!.nextOffset,
      }));
      expect(offsetsOf(ranges)).toEqual(offsetsOf(harmed.lost));
    };
    await expectNamed();
    if (random.chance(0.5)) {
      await site.start();
      await expectOnlyLostRefused(stored, harmed.lost);
      if (random.chance(0.5)) await history.write(0, 50);
      await expectNamed();
      const how = random.pick(["stop", "kill", "power-cut"] as const);
      await site.end(how);
      // Index files are never synced.
      harmed.losesIndexes ||= how === "power-cut";
    }
    await runRepair(site);
    if (random.chance(0.5)) site.machine.crash("power-cut");
    await expectMended(stored, harmed);
  }),
);

test.each(seeds(2))("a crash at any step of a repair loses nothing more (seed %i)", async (seed) => {
  for (let atStep = 1, isWhole = false; !isWhole; atStep++) {
    await simulate(seed, async (world) => {
      const stored = await storedHistory(world);
      const { site } = stored;
      const harmed = harm(stored);
      // A power cut before the repair's first sync is one before the repair, which can take the journal's last notes.
      const { files } = site.machine.drive;
      for (const path of filesIn(site, "journal")) files.put(path, files.read(path));
      isWhole = harmed.mayGoUnseen || (await runRepair(site, { atStep, how: atStep % 2 ? "power-cut" : "kill" }));
      if (isWhole) return;
      if (atStep % 3 === 0) {
        await site.start();
        await site.end("stop");
      }
      await runRepair(site);
      await expectMended(stored, harmed);
    });
  }
});

test.each(seeds(4))("no damage is found after a crash under load (seed %i)", (seed) =>
  simulate(seed, async (world) => {
    const story = new Story(world, randomPlan(world.random, "large"));
    for (const crash of ["kill", "power-cut", "power-cut"] as const) {
      await story.shift({ crash, crashAtStep: world.random.integer(100, 600), skipsAudit: true });
      expect(await damageFound(story.site)).toEqual([]);
    }
  }),
);

test.each(seeds(3))("compaction and retention are not damage, but a flip in what they leave is (seed %i)", (seed) =>
  simulate(seed, async (world) => {
    const { random } = world;
    const site = new Site(world, { "log.cleaner.backoff.ms": 200, "log.retention.check.interval.ms": 300 });
    await site.start();
    const { partitions } = await site.catalog.create(site.client, "t", 1, {
      "cleanup.policy": "compact,delete",
      "retention.bytes": random.pick([-1, 4000]),
      "internal.segment.bytes": 1500,
      "min.cleanable.dirty.ratio": 0.01,
      "file.delete.delay.ms": 0,
    });
    let isWriting = true;
    const writing = (async () => {
      for (let count = 0; count < 120; count++) {
        await append(site.client, "t", buildBatch([{ key: `${random.integer(0, 40)}`, value: random.bytes(60) }]));
        await world.scheduler.sleep(30);
      }
      isWriting = false;
    })();
    while (isWriting) expect(await damageFound(site)).toEqual([]);
    await writing;
    await site.end("stop");
    expect(await findings(site)).toEqual([]);

    const { drive } = site.machine;
    const stored = () => filesIn(site, "t-0", ".log").flatMap((path) => readBatches(drive.files.read(path)));
    const before = stored().flatMap(({ records }) => records);
    expect(before.length).toBeLessThan(100);
    const [path] = filesIn(site, "t-0", ".log");
    const batches = splitBatches(drive.files.read(path));
    const victim = random.pick(batches);
    drive.files.flipBit(path, victim.byteOffset - batches[0].byteOffset + random.integer(0, 6), random.integer(0, 7));
    expect(await damageFound(site)).toMatchObject([{ path }]);
    await site.start();
    expect((await fetch(site.client, partitions[0], baseOffsetOf(victim))).error).toBe(Errors.CORRUPT_MESSAGE);
    await site.end("stop");
    await runRepair(site);
    expect(await findings(site)).toEqual([]);
    const kept = stored().flatMap(({ records }) => records);
    expect(before).toEqual(expect.arrayContaining(kept));
    expect(kept.map(({ offset }) => offset)).not.toContain(baseOffsetOf(victim));
    expect(kept.length).toBeGreaterThan(before.length / 2);
  }),
);
