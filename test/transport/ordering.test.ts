import { expect, test, vi } from "vitest";
import { MIB } from "../../src/base/bytes.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { Site } from "../simulation/workload/site.ts";
import { simulate } from "../simulation/world/world.ts";
import { append, PRODUCE_VERSION, produceBody, read } from "../support/records.ts";
import { requestFrame } from "../support/wire-client.ts";
import { embedded, small } from "./rig.ts";

/** It is checked in a worker, while the requests behind it arrive. */
const slowBatch = () => buildBatch([{ value: Buffer.alloc(8 * MIB) }], { compression: "gzip" });
const sizesIn = (records: Uint8Array) => readBatches(records).map((batch) => batch.records[0].value!.length);
const countTo = (count: number) => Array.from({ length: count }, (_, index) => index);

test("two requests can be split at every byte", () =>
  simulate(1, async (world) => {
    const site = new Site(world);
    await site.start();
    await site.catalog.create(site.client, "t", 1);
    const sender = site.connect();
    const frames = Buffer.concat(
      ["a", "bb"].map((value) => requestFrame(Produce, PRODUCE_VERSION, produceBody("t", small(value), { acks: 0 }))),
    );
    for (let split = 1; split < frames.length; split++) {
      for (const part of [frames.subarray(0, split), frames.subarray(split)]) {
        sender.socket.write(part);
        await world.scheduler.sleep(10);
      }
    }
    await world.scheduler.sleep(100);
    expect(sizesIn((await read(site.client, "t")).records!)).toEqual(countTo(frames.length - 1).flatMap(() => [1, 2]));
  }));

test("a request can come a byte at a time", async () => {
  const { client, connect } = await embedded();
  const sender = await connect();
  const reply = sender.nextFrame(0);
  for (const byte of requestFrame(Produce, PRODUCE_VERSION, produceBody("t", small("abc")))) {
    sender.sendRaw(Buffer.of(byte));
    // Another connection's request is read into the same memory meanwhile.
    await client.call(Metadata, 12, { topics: [] });
  }
  await reply;
  expect(sizesIn((await read(client, "t")).records!)).toEqual([3]);
});

test("pipelined requests take effect, and are answered, in order", async () => {
  const { client } = await embedded();
  const batches = [slowBatch(), ...countTo(1500).map((size) => small("x".repeat(size))), slowBatch(), small("end")];
  const offsets = batches.map((batch) => append(client, "t", batch));
  const all = read(client, "t");
  expect(await Promise.all(offsets)).toEqual(countTo(batches.length));
  expect(sizesIn((await all).records!)).toEqual([8 * MIB, ...countTo(1500), 8 * MIB, 3]);
});

test.each([
  ["small batches", () => []],
  ["a slow batch first", () => [slowBatch()]],
])("acks=0 and an immediate close lose nothing (%s)", async (_, first) => {
  const { client, connect } = await embedded();
  const sender = await connect();
  const batches = [...first(), ...countTo(1000).map((size) => small("x".repeat(size)))];
  for (const batch of batches) sender.send(Produce, PRODUCE_VERSION, produceBody("t", batch, { acks: 0 }));
  sender.socket.end(() => sender.socket.destroy());
  const isAllThere = async () =>
    expect((await read(client, "t", { partitionMaxBytes: 1 })).highWatermark).toBe(batches.length);
  await vi.waitFor(isAllThere, { timeout: 20_000 });
  expect(sizesIn((await read(client, "t")).records!).slice(-1000)).toEqual(countTo(1000));
});
