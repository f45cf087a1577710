import { once } from "node:events";
import net from "node:net";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parseAddresses } from "../../src/client/address.ts";
import { Connection } from "../../src/client/connection.ts";
import { ResponseFrames } from "../../src/client/response-frames.ts";
import { realClock } from "../../src/host/clock.ts";
import { connect } from "../../src/host/connect.ts";
import { type RunningBroker, startBroker } from "../../src/index.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";

const open = (address, options = {}) =>
  Connection.open({ network: { connect }, clock: realClock }, address, {
    clientId: "test",
    connectTimeoutMs: 10_000,
    ...options,
  });

async function impostor(onData: (socket: net.Socket, request: Buffer) => void) {
  const server = net.createServer((socket) => socket.on("error", () => {}).on("data", (data) => onData(socket, data)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { host: "127.0.0.1", port: (server.address() as net.AddressInfo).port };
}

let broker: RunningBroker;
beforeAll(async () => void (broker = await startBroker()));
afterAll(() => broker.stop());

test("pipelined calls, small and large, get their own replies", async () => {
  const connection = await open(parseAddresses(broker.bootstrap)[0]);
  const counts = [1, 5000, 0, 2, 20_000, 1, 1];
  const replies = await Promise.all(
    counts.map((count) => {
      const topics = Array.from({ length: count }, (_, i) => ({ name: `topic-${i}` }));
      return connection.call(Metadata, { topics, allowAutoTopicCreation: false }, { timeoutMs: 20_000 });
    }),
  );
  expect(replies.map((reply) => reply.topics.length)).toEqual(counts);
  expect(connection.versionOf(Metadata, 9)).toBe(9);
  connection.close();
  await expect(connection.call(Metadata, { topics: [] }, { timeoutMs: 1 })).rejects.toMatchObject({
    code: "CONNECTION_LOST",
  });
});

test.each([1, 3, 7, 9, 1000, Infinity])("frames survive reads of %d bytes", (stepBytes) => {
  const bodies = [0, 1, 40_000, 5, 5, 70_000, 0].map((size, i) => Buffer.alloc(size, `body ${i}`));
  const stream = Buffer.concat(
    bodies.flatMap((body, i) => [Buffer.from(Int32Array.of(body.length + 4, i).buffer).swap32(), body]),
  );
  const seen: Buffer[] = [];
  const frames = new ResponseFrames({
    begin: (id, size) => (id === seen.length ? Buffer.alloc(size + 3) : undefined),
    end: (frame, size) => seen.push(frame.subarray(0, size)),
  });
  for (let at = 0; at < stream.length;) {
    const size = stream.copy(frames.space(), 0, at, Math.min(stream.length, at + stepBytes));
    at += size;
    frames.received(size);
  }
  expect(seen.map(String)).toEqual(bodies.map(String));
});

test("a server that is no broker, an old broker and a silent one are each named as such", async () => {
  const web = await impostor((socket) => socket.write("HTTP/1.1 400 Bad Request\r\n\r\n"));
  await expect(open(web)).rejects.toMatchObject({ code: "MALFORMED_RESPONSE", retriable: false });
  const old = await impostor((socket) => socket.write(Buffer.from("0000000a00000000002300000000", "hex")));
  await expect(open(old)).rejects.toMatchObject({ code: "BROKER_TOO_OLD" });
  const silent = await impostor(() => {});
  await expect(open(silent, { connectTimeoutMs: 50 })).rejects.toMatchObject({ code: "CONNECTION_FAILED" });
  await expect(open(silent, { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({ code: "ABORTED" });
});

test("a request that is given up is dropped by the kernel, so that it cannot arrive after its retry", async () => {
  let ending!: Promise<unknown[]>;
  const address = await impostor((socket) => (ending = once(socket, "error")));
  await expect(open(address, { connectTimeoutMs: 1000 })).rejects.toMatchObject({ code: "CONNECTION_FAILED" });
  expect(await ending).toMatchObject([{ code: "ECONNRESET" }]);
});
