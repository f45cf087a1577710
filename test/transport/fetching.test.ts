import { once } from "node:events";
import { closeSync, fsyncSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { KIB } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { createTopic, deleteTopic } from "../simulation/workload/requests.ts";
import { temporaryFolder } from "../support/folder.ts";
import { append, FETCH_VERSION, fetchBody, read } from "../support/records.ts";
import type { WireClient } from "../support/wire-client.ts";
import { descriptorCount, embedded, fill, isLinux, small, spawned } from "./rig.ts";

const POSIX_FADV_DONTNEED = 4;
const HOUR_MS = 3_600_000;

/** Reads the partition to its end, with pauses that fill the broker's side of the socket again and again. */
async function expectSlowReadOf(values: Buffer[], client: WireClient) {
  let chunks = 0;
  client.socket.on("data", () => {
    if (chunks++ % 16 !== 0) return;
    client.socket.pause();
    setTimeout(() => client.socket.resume(), 2);
  });
  const got: Buffer[] = [];
  while (got.length < values.length) {
    const [{ error, records }] = await Promise.all([
      read(client, "t", { fetchOffset: got.length }),
      client.call(Metadata, 12, { topics: null }),
    ]);
    expect(error).toBe(0);
    got.push(...readBatches(records!).map((batch) => batch.records[0].value!));
  }
  expect(Buffer.concat(got).equals(Buffer.concat(values))).toBe(true);
}

describe.each([true, false])("with socket.sendfile.enable=%s", (sendfile) => {
  const config = { "socket.sendfile.enable": sendfile, "socket.send.buffer.bytes": 64 * KIB };

  test("a large fetch arrives intact under backpressure", async () => {
    const { client } = await embedded({ config });
    await expectSlowReadOf(await fill(client, "t", 40), client);
  });

  test.runIf(isLinux)("a large fetch arrives intact from outside the page cache", async () => {
    const dataDir = temporaryFolder();
    const first = await embedded({ dataDir, config });
    const values = await fill(first.client, "t", 40);
    await first.broker.stop();
    const { client } = await embedded({ dataDir, config });
    const fd = openSync(join(dataDir, "t-0", "00000000000000000000.log"), "r");
    fsyncSync(fd);
    const fadvise = createRequire(import.meta.url)("koffi")
      .load(null)
      .func("int posix_fadvise(int, long, long, int)");
    expect(fadvise(fd, 0, 0, POSIX_FADV_DONTNEED)).toBe(0);
    closeSync(fd);
    await expectSlowReadOf(values, client);
  });

  test("a topic that is deleted and made again during a slow reply lends it no bytes", async () => {
    const { client, connect } = await embedded({ config });
    await fill(client, "t", 40, 0xaa);
    const reader = await connect();
    const chunks: Buffer[] = [];
    reader.socket.on("data", (chunk) => chunks.push(chunk));
    const reply = read(reader, "t").catch(() => undefined);
    await once(reader.socket, "data");
    reader.socket.pause();
    await deleteTopic(client, "t");
    await createTopic(client, "t", 1);
    await fill(client, "t", 40, 0xbb);
    reader.socket.resume();
    await reply;
    expect(Buffer.concat(chunks).includes(Buffer.alloc(16, 0xaa))).toBe(true);
    expect(Buffer.concat(chunks).includes(Buffer.alloc(16, 0xbb))).toBe(false);
  });
});

test("a long poll is answered by an append, and by a stop", async () => {
  const { broker, client, connect } = await embedded();
  const reader = await connect();
  const woken = read(reader, "t", { maxWaitMs: HOUR_MS });
  await sleep(50);
  await append(client, "t", small("news"));
  expect(readBatches((await woken).records!)).toHaveLength(1);
  const ended = read(reader, "t", { fetchOffset: 1, maxWaitMs: HOUR_MS });
  await client.call(Metadata, 12, { topics: [] });
  await sleep(50);
  await broker.stop();
  expect(await ended).toMatchObject({ error: Errors.NONE, highWatermark: 1 });
});

test.runIf(isLinux)("a long poll ends when its client closes", async () => {
  const { broker, client, connect } = await spawned();
  const before = descriptorCount(broker.pid);
  const readers = await Promise.all(Array.from({ length: 20 }, connect));
  for (const reader of readers) reader.send(Fetch, FETCH_VERSION, fetchBody("t", { maxWaitMs: HOUR_MS }));
  await expect.poll(() => descriptorCount(broker.pid), { timeout: 10_000 }).toBe(before + 20);
  await client.call(Metadata, 12, { topics: [] });
  readers.forEach(({ socket }, index) => (index % 2 ? socket.resetAndDestroy() : socket.end()));
  await expect.poll(() => descriptorCount(broker.pid), { timeout: 10_000 }).toBe(before);
  // The stop that follows could not end the process if a poll's timer were left.
});

test("a session over 10,000 idle partitions carries only the one that changes", async () => {
  const { client, connect } = await embedded();
  await createTopic(client, "wide", 10_000);
  const partitions = Array.from({ length: 10_000 }, (_, partition) => ({
    partition,
    fetchOffset: 0,
    partitionMaxBytes: KIB,
  }));
  const next = (session: object, topics = [], maxWaitMs = 0) =>
    client.call(Fetch, FETCH_VERSION, { maxWaitMs, minBytes: 1, isolationLevel: 0, topics, ...session });
  const { sessionId, responses } = await next({ sessionEpoch: 0 }, [{ topic: "wide", partitions }]);
  expect(responses[0].partitions).toHaveLength(10_000);
  expect(await next({ sessionId, sessionEpoch: 1 })).toMatchObject({ error: 0, sessionId, responses: [] });
  const poll = next({ sessionId, sessionEpoch: 2 }, [], HOUR_MS);
  await append(await connect(), "wide", small("news"), 7777);
  expect((await poll).responses).toMatchObject([{ partitions: [{ partitionIndex: 7777, highWatermark: 1 }] }]);
  expect((await next({ sessionId, sessionEpoch: 2 })).error).toBe(Errors.INVALID_FETCH_SESSION_EPOCH);
});

test("a session is not kept for a name that no topic can have", async () => {
  const { client } = await embedded();
  const open = (name: string) => client.call(Fetch, FETCH_VERSION, { ...fetchBody(name), sessionEpoch: 0 });
  expect((await open("x".repeat(249))).sessionId).not.toBe(0);
  expect(await open("x".repeat(30_000))).toMatchObject({ error: Errors.NONE, sessionId: 0 });
});
