import { expect, onTestFinished, test } from "vitest";
import { Client } from "../../src/client.ts";
import { spawnBroker } from "../support/broker-process.ts";

/** V8 prints each assumption that it gives up. */
async function detachesBuffer(visit: (url: string, bootstrap: string) => Promise<void>) {
  const broker = await spawnBroker({ nodeOptions: ["--trace-protector-invalidation"] });
  onTestFinished(() => broker.kill());
  await visit(await broker.httpUrl(), broker.bootstrap);
  await broker.stop();
  return broker.output().includes("ArrayBufferDetaching");
}

test("serving HTTP detaches no ArrayBuffer, which would slow every typed array from then on", async () => {
  const visit = async (url: string) => {
    const post = (body: string) => ({ method: "POST", headers: { "content-type": "application/json" }, body });
    const etag = (await fetch(url)).headers.get("etag");
    const visits: [string, number, RequestInit?][] = [
      ["/", 304, { headers: { "if-none-match": etag } }],
      ["/healthz", 200, { method: "HEAD" }],
      ["/metrics", 200],
      ["/api/session", 200],
      ["/api/cluster", 200],
      ["/api/topics", 201, post('{"name":"t"}')],
      ["/api/topics", 400, post("{")],
      ["/api/topics/t/records", 201, post('{"value":null}')],
      ["/api/topics/t/read", 200, post('{"from":"newest"}')],
      ["/nothing", 404],
    ];
    for (const [path, status, options] of visits) expect((await fetch(url + path, options)).status, path).toBe(status);
  };
  // Some version of Node may do so by itself.
  expect(await detachesBuffer(visit)).toBe(await detachesBuffer(async () => {}));
});

test("nor does checking compressed batches, on the loop or in a worker", async () => {
  const visit = async (_: string, bootstrap: string) => {
    const client = new Client({ bootstrap });
    for (const compression of ["gzip", "snappy", "lz4", "zstd"] as const) {
      const producer = client.producer({ compression });
      for (const size of [100, 900_000]) await producer.send({ topic: "t", value: Buffer.alloc(size, "ab") });
    }
    await client.close();
  };
  expect(await detachesBuffer(visit)).toBe(await detachesBuffer(async () => {}));
});
