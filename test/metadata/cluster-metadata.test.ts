import { expect, test } from "vitest";
import { yieldTurn } from "../../src/base/clock.ts";
import { tally } from "../../src/base/maps.ts";
import { decodeFile } from "../../src/metadata/file-format.ts";
import { ProducerIds } from "../../src/metadata/producer-ids.ts";
import { StoreError } from "../../src/metadata/store.ts";
import { decideCreation } from "../../src/metadata/topic-creation.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { simulate } from "../simulation/world/world.ts";
import {
  creation,
  LOG_FILE,
  newId,
  RULES,
  newTopic,
  openMetadata,
  move,
  register,
  registration,
  slowClock,
  startMetadata,
  topicNames,
} from "./fixtures.ts";

test("concurrent changes each see all those before them", () =>
  simulate(1, async (world) => {
    const metadata = await startMetadata(world.addMachine().boot());
    const names = Array.from({ length: 500 }, (_, i) => `t${i}`);
    const results = await Promise.all([...names, ...names].map((name) => metadata.change(creation(newTopic(name)))));
    expect(results).toMatchObject([
      ...names.map((name) => [{ outcome: { name } }]),
      ...names.map(() => [{ outcome: { error: Errors.TOPIC_ALREADY_EXISTS } }]),
    ]);
    expect(topicNames(metadata)).toEqual(names);
  }));

test("a change shows only once it is synced, and listeners hear of it before its caller", () =>
  simulate(1, async (world) => {
    const machine = world.addMachine();
    const metadata = await startMetadata(machine.boot());
    const events: string[] = [];
    machine.drive.onStep = ({ kind }) => kind === "sync" && events.push(`sync [${topicNames(metadata).join()}]`);
    metadata.subscribe(() => events.push(`listener [${topicNames(metadata).join()}]`));
    await metadata.change(creation(newTopic("t")));
    expect(events).toEqual(["sync []", "listener [t]"]);
  }));

test("a decision that throws fails alone, and closing waits for what was asked before", () =>
  simulate(1, async (world) => {
    const machine = world.addMachine();
    const metadata = await startMetadata(machine.boot());
    const outcomes = await Promise.allSettled([
      metadata.change(() => expect.unreachable()),
      metadata.change(creation(newTopic("in-time"))),
      metadata.close(),
      metadata.change(creation(newTopic("late"))),
    ]);
    expect(outcomes.map(({ status }) => status)).toEqual(["rejected", "fulfilled", "fulfilled", "rejected"]);
    expect(machine.drive.openDescriptors).toBe(0);
    expect(topicNames(await openMetadata(machine.boot()))).toEqual(["in-time"]);
  }));

test("while nobody has a lease, clients are told that the lowest id is the controller", () =>
  simulate(1, async (world) => {
    const metadata = await openMetadata(world.addMachine().boot());
    expect(metadata.controllerId).toBe(-1);
    for (const nodeId of [7, 3, 5]) await metadata.change(register(registration(nodeId)));
    await metadata.change(move("serving", 3, 5));
    expect(metadata.controllerId).toBe(3);
  }));

test("producer ids are unique across blocks, failed writes and power cuts", () =>
  simulate(1, async (world) => {
    const machine = world.addMachine();
    const ids: number[] = [];
    for (const count of [1, 2500, 1000, 1]) {
      const producerIds = new ProducerIds(await startMetadata(machine.boot()));
      machine.drive.fault = ({ kind }) => (kind === "write" ? "ENOSPC" : undefined);
      await expect(producerIds.next()).rejects.toThrow(StoreError);
      machine.drive.fault = () => undefined;
      ids.push(...(await Promise.all(Array.from({ length: count }, async () => producerIds.next()))));
      machine.crash("power-cut");
    }
    expect(new Set(ids).size).toBe(3502);
    expect(ids.at(-1)).toBe(5000);
  }));

test("a large change and its snapshot give way to others, yet show whole, in order, and outlast a restart", () =>
  simulate(1, async (world) => {
    const machine = world.addMachine();
    const host = machine.boot();
    const metadata = await startMetadata({ ...host, clock: slowClock(host.clock) });
    const names = Array.from({ length: 1500 }, (_, i) => `${i}`.padEnd(200, "t"));
    const topics = names.map((name) => newTopic(name));
    const turnsByCount = new Map<number, number>();
    let isDone = false;
    const changes = Promise.all([
      metadata.change((image) => decideCreation(image, topics, RULES, newId)),
      metadata.change(creation(newTopic("after"))),
    ]).finally(() => (isDone = true));
    for (const hasEnded = () => isDone; !hasEnded(); await yieldTurn(host.clock)) {
      tally(turnsByCount, metadata.image.topicsByName.size, 1);
    }
    await changes;
    expect([...turnsByCount.keys()]).toEqual([0, 1500]);
    expect(Math.min(...turnsByCount.values())).toBeGreaterThan(90);
    expect(decodeFile(machine.drive.files.read(LOG_FILE)).entries).toHaveLength(2);
    expect(topicNames(await openMetadata(machine.boot()))).toEqual([...names, "after"]);
  }));
