import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import { parseStoreUrl } from "../../src/base/object-store-url.ts";
import { realClock } from "../../src/host/clock.ts";
import { openObjectStore } from "../../src/host/objects/open.ts";
import { MemoryObjects } from "../support/memory-objects.ts";
import { get, never, objectStoreContract, put } from "./contract.ts";

const home = mkdtempSync(join(tmpdir(), "tailrace-objects-"));
afterAll(() => rmSync(home, { recursive: true, force: true }));
const at = (name: string) => openObjectStore(parseStoreUrl(pathToFileURL(join(home, name)).href));

describe("in memory", () => {
  objectStoreContract(async () => new MemoryObjects(realClock).connect());

  test("a put that failed can land later", async () => {
    const bucket = new MemoryObjects(realClock);
    const store = bucket.connect({ fate: () => ({ fail: "before", landsAfterMs: 20 }) });
    await expect(put(store, "key", "x")).rejects.toMatchObject({ fault: "unavailable" });
    await expect.poll(() => [...bucket.objects.keys()]).toEqual(["key"]);
  });
});

describe("in a folder", () => {
  let count = 0;
  objectStoreContract(() => at(`new ${count++}/below`));

  test("brokers that put and delete in one folder do not trip each other, and leave no empty folders", async () => {
    await Promise.all(
      ["a", "b", "c"].map(async (name) => {
        const store = await at("shared");
        for (let i = 0; i < 30; i++) {
          await put(store, `t/0/${name}`, String(i));
          expect(String(await get(store, `t/0/${name}`))).toBe(String(i));
          await store.delete([`t/0/${name}`], never);
        }
      }),
    );
    expect(readdirSync(join(home, "shared"), { recursive: true })).toEqual(["~uploads"]);
  });

  test("a path that is a file is refused by name", async () => {
    writeFileSync(join(home, "file"), "");
    const failure = { fault: "refused", message: expect.stringContaining(join(home, "file")) };
    await expect(put(await at("file"), "key", "x")).rejects.toMatchObject(failure);
  });
});

describe("a store's URL", () => {
  test("names a bucket, a prefix and options", () => {
    expect(parseStoreUrl("s3://logs")).toMatchObject({ bucket: "logs", prefix: "", endpoint: undefined });
    expect(parseStoreUrl("s3://logs/a b/c/?endpoint=http://127.0.0.1:9000&region=auto")).toMatchObject({
      prefix: "a b/c/",
      endpoint: "http://127.0.0.1:9000",
      region: "auto",
    });
  });

  test.each([
    "/mnt/tier",
    "file://relative/path",
    "gs://bucket",
    "s3://",
    "s3://key:hunter2@bucket",
    "s3://key:hunter2/x@bucket",
    "s3://bucket/a/../b",
    "s3://bucket?secret=hunter2",
    "s3://bucket?endpoint=localhost:9000",
    "s3://bucket?endpoint=http://key:hunter2@localhost",
    "s3://bucket?addressing=dns",
  ])("%s is refused, with no secret repeated", (url) => {
    expect(() => parseStoreUrl(url)).toThrow(/^(?!.*hunter2)/);
  });
});
