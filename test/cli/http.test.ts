import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { silentLogger } from "../../src/base/logger.ts";
import { serveHttp } from "../../src/http/server.ts";

async function serve(isReady: () => boolean) {
  const server = await serveHttp(
    { host: "127.0.0.1", port: 0 },
    { isReady, recovery: () => undefined, inside: () => undefined },
    silentLogger,
  );
  onTestFinished(() => server.close());
  const statusOf = async (path: string, method = "GET") =>
    (await fetch(`http://127.0.0.1:${server.address.port}${path}`, { method })).status;
  return { address: server.address, statusOf };
}

test("health answers always, and readiness follows the broker", async () => {
  let ready = false;
  const { statusOf } = await serve(() => ready);
  expect(await Promise.all([statusOf("/healthz"), statusOf("/readyz"), statusOf("/other")])).toEqual([200, 503, 503]);
  ready = true;
  expect([await statusOf("/readyz"), await statusOf("/readyz", "HEAD")]).toEqual([200, 200]);
});

test("a first client that sends its request and half-closes is answered", async () => {
  const { address } = await serve(() => true);
  expect(await text(connect(address).end("GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"))).toMatch(/^HTTP\/1.1 200/);
});

test("clients that reset, say nothing or speak another protocol harm nobody", async () => {
  const { address, statusOf } = await serve(() => true);
  const reset = connect(address);
  await once(reset, "connect");
  reset.resetAndDestroy();
  expect(await text(connect(address).end())).toBe("");
  expect(await text(connect(address).end(Buffer.from([0, 0, 0, 9, 0, 18])))).toMatch(/^HTTP\/1.1 400/);
  expect(await statusOf("/healthz")).toBe(200);
});
