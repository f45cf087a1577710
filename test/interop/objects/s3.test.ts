import { request } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseStoreUrl, type S3Location } from "../../../src/base/object-store-url.ts";
import { openS3 } from "../../../src/host/objects/s3-store.ts";
import { get, LARGE_BYTES, names, never, noise, objectStoreContract, put } from "../../objects/contract.ts";
import { mockServer, openQuickly, type Seen } from "../../objects/mock.ts";
import { type S3, startS3 } from "../../support/s3.ts";

let s3: S3;
beforeAll(async () => void (s3 = await startS3()));
afterAll(() => s3?.stop());

describe("the contract", () => {
  let count = 0;
  objectStoreContract(() => openS3(parseStoreUrl(s3.url(`contract/${count++}`)) as S3Location, s3.env));
});

/** A store behind a proxy. `meddle` may change a request, or return true to have its reply lost. */
async function through(prefix: string, meddle: (seen: Seen) => boolean | void, env = {}) {
  const proxy = await mockServer((response, seen) => {
    const isLost = meddle(seen);
    request(s3.endpoint + seen.url, { method: seen.method, headers: seen.headers, agent: false }, (reply) => {
      if (isLost) reply.resume().on("end", () => response.destroy());
      else reply.pipe(response.writeHead(reply.statusCode!, reply.headers));
    })
      .on("error", () => response.destroy())
      .end(seen.body);
  });
  return { seen: proxy.seen, store: await openQuickly(s3.url(prefix, proxy.endpoint), { ...s3.env, ...env }) };
}

test("a wrong secret and a missing bucket are refusals", async () => {
  const stranger = await openQuickly(s3.url("auth"), { ...s3.env, AWS_SECRET_ACCESS_KEY: "wrong" });
  await expect(put(stranger, "key", "x")).rejects.toMatchObject({ fault: "refused", code: "SignatureDoesNotMatch" });
  const lost = await openQuickly(`s3://no-such-bucket?endpoint=${s3.endpoint}`, s3.env);
  await expect(get(lost, "key")).rejects.toMatchObject({ fault: "refused", code: "NoSuchBucket" });
});

test.each([1000, LARGE_BYTES])("%i bytes that are damaged on the way are sent again", async (sizeBytes) => {
  const damaged = new Set<string>();
  const { store } = await through(`damage/${sizeBytes}`, ({ method, url, body }) => {
    if (method === "PUT" && !damaged.has(url) && damaged.add(url)) body[500]! ^= 1;
  });
  await put(store, "key", noise(sizeBytes));
  expect((await get(store, "key", 0, sizeBytes)).equals(noise(sizeBytes))).toBe(true);
});

test("a put survives the loss of every request's first reply", async () => {
  const lost = new Set<string>();
  const { store } = await through("lost", ({ method, url }) => !lost.has(method + url) && !!lost.add(method + url));
  await put(store, "key", noise(LARGE_BYTES));
  expect((await get(store, "key", 0, LARGE_BYTES)).equals(noise(LARGE_BYTES))).toBe(true);
  const orphans = await store.unfinishedUploads("", never);
  expect(orphans).toHaveLength(1);
  await store.abortUpload(orphans[0]!, never);
  expect(await store.unfinishedUploads("", never)).toEqual([]);
});

test("more keys than a page holds are listed and deleted", async () => {
  const store = await openQuickly(s3.url("many"), s3.env);
  const keys = Array.from({ length: 1010 }, (_, i) => `t/${String(i).padStart(4, "0")}`);
  for (let at = 0; at < keys.length; at += 10)
    await Promise.all(keys.slice(at, at + 10).map((key) => put(store, key, "")));
  expect(await names(store)).toEqual(keys);
  await store.delete(keys, never);
  expect(await names(store)).toEqual([]);
});
