import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { KIB, MIB } from "../../src/base/bytes.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { MAX_HOGGING_MS, MAX_UNSENT_BYTES } from "../../src/transport/limits.ts";
import { Site } from "../simulation/workload/site.ts";
import { simulate } from "../simulation/world/world.ts";
import { append, FETCH_VERSION, fetchBody, PRODUCE_VERSION, produceBody, read } from "../support/records.ts";
import { requestFrame } from "../support/wire-client.ts";
import { embedded, fill, isLinux, processFigure, sizePrefix, small, spawned } from "./rig.ts";

const residentBytes = (pid: number) => processFigure(pid, "status", "VmRSS") * KIB;

const isOpen = (client) =>
  client.call(ApiVersions, 0, {}).then(
    () => true,
    () => false,
  );

test.runIf(isLinux)("senders that stall in large frames hold only queued.max.request.bytes", async () => {
  const { broker, client, connect } = await spawned({ "queued.max.request.bytes": 16 * MIB });
  await fill(client, "t", 2);
  const before = residentBytes(broker.pid);
  const mostOfIt = Buffer.alloc(5 * MIB, 1);
  for (let count = 0; count < 200; count++) {
    const sender = await connect();
    sender.sendRaw(sizePrefix(count < 40 ? 6 * MIB : 100 * MIB));
    if (count < 40) sender.sendRaw(mostOfIt);
  }
  await sleep(300);
  await fill(client, "t", 2);
  expect(await append(await connect(), "t", small("served"))).toBe(4);
  expect(residentBytes(broker.pid) - before).toBeLessThan(50 * MIB);
});

test.runIf(isLinux).each([true, false])("readers that never read hold no records (sendfile %s)", async (sendfile) => {
  const { broker, client, connect } = await spawned({ "socket.sendfile.enable": sendfile });
  await fill(client, "t", 48);
  const before = residentBytes(broker.pid);
  for (let count = 0; count < 30; count++) {
    const reader = await connect();
    reader.socket.pause();
    for (let again = 0; again < 20; again++) reader.send(Fetch, FETCH_VERSION, fetchBody("t"));
  }
  expect((await read(client, "t")).records!.length).toBeGreaterThan(12 * MIB);
  await sleep(200);
  expect(await append(client, "t", small("served"))).toBe(48);
  expect(residentBytes(broker.pid) - before).toBeLessThan(50 * MIB);
});

test("a large request waits while queued.max.request.bytes is used up, until the stalled senders are closed", () =>
  simulate(1, async (world) => {
    const site = new Site(world, { "queued.max.request.bytes": MIB });
    await site.start();
    await site.catalog.create(site.client, "t", 1);
    const staller = site.connect();
    staller.socket.write(Buffer.concat([sizePrefix(2 * MIB), Buffer.alloc(100 * KIB)]));
    await world.scheduler.sleep(1000);
    const large = append(site.connect(), "t", buildBatch([{ value: Buffer.alloc(500 * KIB) }]));
    await world.scheduler.sleep(MAX_HOGGING_MS / 2);
    expect(await append(site.client, "t", small("first"))).toBe(0);
    expect(await large).toBe(1);
    expect(await isOpen(staller)).toBe(false);
  }));

test.each(["a long poll", "replies that it does not read"])(
  "a large request behind %s keeps no memory from others",
  (what) =>
    simulate(1, async (world) => {
      const site = new Site(world, { "queued.max.request.bytes": MIB });
      await site.start();
      await site.catalog.create(site.client, "t", 1);
      const large = () => buildBatch([{ value: Buffer.alloc(900 * KIB) }]);
      for (let count = 0; count < 8; count++) await append(site.client, "t", large());
      const { socket } = site.connect();
      socket.pause();
      const fetchOffset = what === "a long poll" ? 8 : 0;
      socket.write(
        requestFrame(Fetch, FETCH_VERSION, { ...fetchBody("t", { fetchOffset, maxWaitMs: 600_000 }), minBytes: MIB }),
      );
      socket.write(requestFrame(Produce, PRODUCE_VERSION, produceBody("t", Buffer.alloc(2 * MIB))));
      await world.scheduler.sleep(1000);
      const startMs = world.scheduler.nowMs;
      await append(site.client, "t", large());
      expect(world.scheduler.nowMs - startMs).toBeLessThan(1000);
    }),
);

test("senders that stall leave memory to a producer that is at work", () =>
  simulate(1, async (world) => {
    const site = new Site(world, { "queued.max.request.bytes": 8 * MIB });
    await site.start();
    await site.catalog.create(site.client, "t", 1);
    const send = () => append(site.client, "t", buildBatch([{ value: Buffer.alloc(500 * KIB) }]));
    await send();
    const stall = Buffer.concat([sizePrefix(500 * KIB), Buffer.alloc(100 * KIB)]);
    for (let count = 0; count < 50; count++) site.connect().socket.write(stall);
    await world.scheduler.sleep(1000);
    const startMs = world.scheduler.nowMs;
    await Promise.all([send(), send(), send()]);
    expect(world.scheduler.nowMs - startMs).toBeLessThan(1000);
  }));

test("readers that stall in large replies are closed once those take too much memory", () =>
  simulate(1, async (world) => {
    const site = new Site(world);
    await site.start();
    // The reply repeats each name.
    const topics = Array.from({ length: 1000 }, (_, index) => ({ name: String(index).padEnd(32_000, "x") }));
    const request = requestFrame(Metadata, 4, { topics, allowAutoTopicCreation: false });
    const keptCount = Math.floor(MAX_UNSENT_BYTES / request.length);
    const sockets = [];
    for (let count = 0; count < keptCount + 2; count++) {
      const { socket } = site.connect();
      socket.pause();
      socket.write(request);
      sockets.push(socket);
      await world.scheduler.sleep(3000);
    }
    expect(sockets.map(({ peer }) => peer.isClosed)).toEqual(sockets.map((_, index) => index < 2));
    expect(await isOpen(site.client)).toBe(true);
  }));

test("max.connections refuses a connection until another has closed", async () => {
  const { client, connect } = await embedded({ config: { "max.connections": 2 } });
  const second = await connect();
  expect(await isOpen(second)).toBe(true);
  expect(await isOpen(await connect())).toBe(false);
  await second.close();
  await expect.poll(async () => isOpen(await connect()), { timeout: 10_000 }).toBe(true);
  expect(await isOpen(client)).toBe(true);
});

test("connections.max.idle.ms closes silent and stalled connections, but no busy one or long poll", () =>
  simulate(1, async (world) => {
    const site = new Site(world, { "connections.max.idle.ms": 5000 });
    await site.start();
    await site.catalog.create(site.client, "t", 1);
    const [silent, stalled, early, polling] = Array.from({ length: 4 }, () => site.connect());
    stalled.socket.write(sizePrefix(100));
    const poll = read(polling, "t", { maxWaitMs: 12_000 });
    for (let round = 0; round < 3; round++) {
      await world.scheduler.sleep(4000);
      expect(await isOpen(site.client)).toBe(true);
      if (round === 0) expect(await isOpen(early)).toBe(true);
    }
    expect((await poll).error).toBe(0);
    for (const client of [silent, stalled, early]) expect(await isOpen(client)).toBe(false);
  }));

test.each([
  { limitBytes: MIB, senders: 1, batchBytes: 600 * KIB },
  { limitBytes: MIB, senders: 24, batchBytes: 150 * KIB },
  { limitBytes: 8 * MIB, senders: 12, batchBytes: 600 * KIB },
  { limitBytes: 0, senders: 1, batchBytes: 600 * KIB },
])(
  "senders that wait for memory do not hold it against each other (%o)",
  async ({ limitBytes, senders, batchBytes }) => {
    const { client, connect } = await embedded({ config: { "queued.max.request.bytes": limitBytes } });
    const batch = buildBatch([{ value: Buffer.alloc(batchBytes) }]);
    const clients = await Promise.all(Array.from({ length: senders }, connect));
    await Promise.all(clients.flatMap((sender) => [0, 1, 2, 3].map(() => append(sender, "t", batch))));
    expect(await append(client, "t", small("last"))).toBe(4 * senders);
  },
);

test("a request of many batches that are slow to check lets other clients in", async () => {
  const { client, connect } = await embedded();
  const other = await connect();
  const records = buildBatch([{ value: Buffer.alloc(200 * KIB) }], { compression: "gzip" });
  const count = 1000;
  const partitionData = Array.from({ length: count }, () => ({ index: 0, records }));
  const many = client.call(Produce, PRODUCE_VERSION, {
    acks: 1,
    timeoutMs: 30_000,
    topicData: [{ name: "t", partitionData }],
  });
  // The first offset that is not the count of the small appends shows how many batches went in at a stretch.
  let [sent, offset] = [-1, -1];
  while (offset === sent) [sent, offset] = [sent + 1, await append(other, "t", small("between"))];
  expect(offset - sent).toBeLessThan(count);
  expect((await many).responses[0].partitionResponses.filter(({ error }) => error === 0)).toHaveLength(count);
});
