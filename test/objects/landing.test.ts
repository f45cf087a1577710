// A range's body goes from the socket straight to its place, and all other replies through Node's parser.
import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { MIB } from "../../src/base/bytes.ts";
import { certificatePath, tlsOptions } from "../support/certificates.ts";
import { get, never, noise } from "./contract.ts";
import { type Answer, KEYS, mockS3, openQuickly, reply } from "./mock.ts";

const HEAD = "HTTP/1.1 206 Partial Content\r\nContent-Range: bytes 0-5/6\r\nConnection: close\r\n";
const BODY = "a\r\n\r\nb";

const inPieces =
  (text: string, pieceBytes: number): Answer =>
  async ({ socket }) => {
    for (let at = 0; at < text.length; at += pieceBytes) {
      socket!.write(text.slice(at, at + pieceBytes));
      await sleep(1);
    }
    socket!.end();
  };

test.each([
  ["a length", `${HEAD}Content-Length: 6\r\n\r\n${BODY}`],
  ["chunks", `${HEAD}Transfer-Encoding: chunked\r\n\r\n6\r\n${BODY}\r\n0\r\n\r\n`],
  ["no length", `${HEAD}\r\n${BODY}`],
  ["more than was asked for", `${HEAD}Content-Length: 9\r\n\r\n${BODY}xyz`],
  ["an interim reply before it", `HTTP/1.1 103 Early Hints\r\n\r\n${HEAD}Content-Length: 6\r\n\r\n${BODY}`],
])("a range with %s is read however its bytes arrive", async (_, text) => {
  for (const pieceBytes of [1, 7, text.length]) {
    const { store, seen } = await mockS3([inPieces(text, pieceBytes)]);
    const memory = Buffer.from("..........");
    expect(await store.get("key", 0, memory.subarray(2, 8), never)).toBe(6);
    expect([String(memory), seen.length]).toEqual([`..${BODY}..`, 1]);
  }
});

test("what landed in a failed attempt does not count in the next", async () => {
  const range = { "content-range": "bytes 0-5/6" };
  const cut = inPieces(`${HEAD}Content-Length: 6\r\n\r\nXXX`, 1000);
  const { store } = await mockS3([cut, (response) => response.writeHead(206, range).end(BODY)]);
  expect(String(await get(store, "key", 0, 6))).toBe(BODY);
});

test("a get that was aborted leaves its memory alone", async () => {
  const controller = new AbortController();
  const late: Answer = async ({ socket }) => {
    socket!.write(`${HEAD}Content-Length: 6\r\n\r\n`);
    await sleep(20);
    socket!.write(BODY);
    controller.abort("enough");
  };
  const { store } = await mockS3([late, reply(206, "hello", { "content-range": "bytes 0-4/5" })]);
  const memory = Buffer.from("......");
  await expect(store.get("key", 0, memory, controller.signal)).rejects.toBe("enough");
  expect(String(await get(store, "key"))).toBe("hello");
  expect(String(memory)).toBe("......");
});

test("large ranges over TLS, several at a time, each reach their own place on kept connections", async () => {
  const object = noise(8 * MIB);
  const ports = new Set<number | undefined>();
  const server = createServer(tlsOptions("broker"), ({ headers, socket }, response) => {
    const [first, last] = headers.range!.match(/\d+/g)!.map(Number);
    const range = { "content-range": `bytes ${first}-${last}/${object.length}`, "content-length": MIB };
    ports.add(socket.remotePort);
    response.writeHead(206, range).end(object.subarray(first, last! + 1));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `s3://bucket?endpoint=https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const store = await openQuickly(url, { ...KEYS, AWS_CA_BUNDLE: certificatePath("ca.pem") });
  const copy = Buffer.alloc(object.length);
  const readTwo = async (from: number) => {
    for (const at of [from, from + MIB]) await store.get("key", at, copy.subarray(at, at + MIB), never);
  };
  await Promise.all([0, 2, 4, 6].map((mib) => readTwo(mib * MIB)));
  expect(copy.equals(object)).toBe(true);
  expect(ports.size).toBeLessThanOrEqual(4);
});
