import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { Errors } from "../../src/protocol/errors.ts";
import { OffsetFetch } from "../../src/protocol/messages/offset-fetch.ts";
import { STATE_TOPIC } from "../../src/transactions/records.ts";
import { ConnectionClosedError } from "../support/wire-client.ts";
import { fetchCommitted, type Place, Producer, readCommitted } from "../transactions/producer.ts";
import { seeds } from "./workload/crashes.ts";
import { randomPlan } from "./workload/plan.ts";
import { alterTopic, createTopic } from "./workload/requests.ts";
import { Site } from "./workload/site.ts";
import { simulate, type World } from "./world/world.ts";

const TIMEOUT_MS = 20_000;
const PLACES: Place[] = [
  ["a", 0],
  ["a", 1],
  ["b", 0],
  ["b", 1],
];
const INTERNAL = { "transaction.state.log.num.partitions": 2, "offsets.topic.num.partitions": 2 };

/** What a client knows of one transaction. It writes its name to each place, and commits offset 1 for a group of that name. */
interface Attempt {
  readonly name: string;
  readonly places: Place[];
  readonly hasOffset: boolean;
  outcome: "uncommitted" | "unknown" | "committed";
}

/** A site whose topics this test keeps track of by itself. */
async function startSite(world: World, config, tuning?): Promise<Site> {
  const site = new Site(world, { ...INTERNAL, ...config }, tuning);
  site.catalog.reconcile = async () => {};
  await site.start();
  return site;
}

function ignoreCrash(error: unknown): void {
  if (!(error instanceof ConnectionClosedError)) throw error;
}

async function story(world: World, durability: string) {
  const { random } = world;
  const plan = randomPlan(random, "small");
  const site = await startSite(world, { "log.durability": durability, "log.cleaner.backoff.ms": 200 }, plan.tuning);
  Object.assign(site.machine.drive, plan.drive);
  for (const name of ["a", "b"])
    await createTopic(site.client, name, 2, { "internal.segment.bytes": random.pick([1024, 2 ** 20]) });
  // So that the coordinator loads from a topic that has been compacted.
  await Producer.start(site.client, "first", 2);
  assert.equal((await alterTopic(site.client, STATE_TOPIC, { "internal.segment.bytes": 1024 })).error, Errors.NONE);
  const attempts: Attempt[] = [];
  const survivors = new Map<string, { producer: Producer; ending?: Attempt }>();

  /** After a crash it gives up, starts anew, or asks again for the commit that it has not heard of. */
  async function work(id: string, version: 1 | 2): Promise<void> {
    const before = survivors.get(id);
    survivors.delete(id);
    if (before && random.chance(0.2)) return;
    const client = site.connect();
    const resumes = before?.ending !== undefined && random.chance(0.7);
    const producer = resumes ? before.producer : await Producer.start(client, id, version, TIMEOUT_MS);
    const self: { producer: Producer; ending?: Attempt } = { producer };
    survivors.set(id, self);
    producer.client = client;
    const commit = async (attempt: Attempt) => {
      self.ending = attempt;
      attempt.outcome = "unknown";
      assert.equal(await producer.end(true), Errors.NONE);
      attempt.outcome = "committed";
      self.ending = undefined;
    };
    if (resumes) {
      await commit(before.ending!);
      // A power cut may have taken records whose sequence numbers it counts on.
      assert.equal(await producer.init(TIMEOUT_MS), Errors.NONE);
    }
    for (let left = random.integer(1, 5); left > 0; left--) {
      const places = random.shuffled(PLACES).slice(0, random.integer(1, 4));
      const attempt: Attempt = {
        name: `t${attempts.length}`,
        places,
        hasOffset: random.chance(0.5),
        outcome: "uncommitted",
      };
      attempts.push(attempt);
      for (const some of random.chance(0.5) ? [places] : places.map((place) => [place])) {
        assert.equal(await producer.send(attempt.name, ...some), Errors.NONE);
      }
      if (attempt.hasOffset) assert.equal(await producer.sendOffset(attempt.name, PLACES[0]!, 1), Errors.NONE);
      if (random.chance(0.65)) await commit(attempt);
      else assert.equal(await producer.end(false), Errors.NONE);
    }
  }

  let mayLoseRecords = false;
  for (let shift = 0; shift < 6; shift++) {
    const how = random.pick(["kill", "power-cut"] as const);
    mayLoseRecords ||= how === "power-cut" && durability === "page-cache";
    site.machine.crashAtStep(Math.ceil(random.magnitude(3, 200)), how);
    await Promise.all([work("x", 1), work("y", 2), work("z", random.pick([1, 2]))].map((it) => it.catch(ignoreCrash)));
    if (site.machine.running) site.machine.crash(how);
    await site.start();
  }

  await world.scheduler.sleep(TIMEOUT_MS + 2000);
  const values = new Map<Place, string[]>();
  for (const place of PLACES) {
    const { highWatermark, lastStableOffset } = await fetchCommitted(site.client, place);
    assert.equal(lastStableOffset, highWatermark, `A transaction hangs in ${place.join("-")}`);
    values.set(place, await readCommitted(site.client, place, random.pick([200, 2 ** 20])));
  }
  for (const { name, places, hasOffset, outcome } of attempts) {
    const copies = places.map((place) => values.get(place)!.filter((value) => value === name).length);
    if (hasOffset) copies.push(await offsetCount(site, name));
    const isIn = outcome === "committed" || (outcome === "unknown" && copies.includes(1));
    const isRight = copies.every((count) => count === Number(isIn) || (mayLoseRecords && count === 0));
    assert.ok(isRight, `${name} is ${outcome}, and its parts are there ${copies.join()} times`);
  }
  return attempts;
}

async function offsetCount(site: Site, groupId: string): Promise<number> {
  const request = { groupId, topics: [{ name: "a", partitionIndexes: [0] }], requireStable: true };
  const { error, topics } = await site.client.call(OffsetFetch, 7, request);
  // The crash came before there was an offsets topic.
  if (error === Errors.NOT_COORDINATOR || error === Errors.COORDINATOR_NOT_AVAILABLE) return 0;
  assert.equal(topics[0]!.partitions[0]!.error, Errors.NONE, `The offset of ${groupId} hangs`);
  return Number(topics[0]!.partitions[0]!.committedOffset === 1);
}

test.each([
  ["disk", "transactions and their offsets are atomic, and none hangs"],
  ["page-cache", "a power cut may lose records, but shows no aborted ones and hangs nothing"],
])("through crashes with durability=%s, %s", async (durability) => {
  const outcomes = new Set<string>();
  for (const seed of seeds(20)) {
    for (const { outcome } of await simulate(seed, (world) => story(world, durability))) outcomes.add(outcome);
  }
  expect(outcomes.size).toBe(3);
});

test.each([1, 2] as const)("in version %i, a transaction over four partitions costs four syncs", (version) =>
  simulate(1, async (world) => {
    const site = await startSite(world, {});
    for (const name of ["a", "b"]) await createTopic(site.client, name, 2);
    const producer = await Producer.start(site.client, "id", version);
    const { drive } = site.machine;
    await producer.transact("first", true, ...PLACES);
    const before = drive.syncs.length;
    for (let count = 0; count < 50; count++) await producer.transact("next", true, ...PLACES);
    // A client that comes back after the markers are synced leaves the last record a sync of its own.
    expect(drive.syncs.length - before).toBeLessThan(50 * 4.5);
  }),
);

test("a commit completes although writes fail for a while, from any step on", async () => {
  for (let failsAt = 0; failsAt < 12; failsAt++) {
    await simulate(failsAt, async (world) => {
      const site = await startSite(world, {});
      for (const name of ["a", "b"]) await createTopic(site.client, name, 2);
      const producer = await Producer.start(site.client, "id", 2);
      await producer.send("kept", ...PLACES);
      const { drive } = site.machine;
      const firstStep = drive.steps + failsAt;
      const untilMs = world.scheduler.nowMs + 5000;
      drive.fault = ({ kind }) =>
        kind === "write" && drive.steps >= firstStep && world.scheduler.nowMs < untilMs ? "ENOSPC" : undefined;
      for (let triesLeft = 20; triesLeft > 0 && (await producer.end(true)) !== Errors.NONE; triesLeft--) {
        await world.scheduler.sleep(500);
      }
      await world.scheduler.sleep(10_000);
      expect(await producer.describe()).toMatchObject({ transactionState: "CompleteCommit" });
      for (const place of PLACES) expect(await readCommitted(site.client, place)).toEqual(["kept"]);
    });
  }
});
