// What every form of the object store must do.
import { createCipheriv } from "node:crypto";
import { afterEach, beforeEach, expect, test } from "vitest";
import { MIB } from "../../src/base/bytes.ts";
import { type ListRequest, type ObjectStore, pagesOf, sourceOf } from "../../src/base/object-store.ts";

export const never = new AbortController().signal;
/** Three parts for S3, of which the last is short. */
export const LARGE_BYTES = 17 * MIB + 123;

export function noise(sizeBytes: number, seed = 0): Buffer {
  return createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(sizeBytes));
}

export function put(store: ObjectStore, key: string, content: string | Buffer, signal = never): Promise<void> {
  const bytes = Buffer.from(content);
  return store.put(key, bytes.length, sourceOf(bytes), signal);
}

export async function get(store: ObjectStore, key: string, position = 0, length = 100): Promise<Buffer> {
  const into = Buffer.alloc(length);
  return into.subarray(0, await store.get(key, position, into, never));
}

export async function names(store: ObjectStore, request: ListRequest = { prefix: "" }): Promise<string[]> {
  const found = [];
  for await (const { objects, folders } of pagesOf(store, request, never)) {
    expect(objects.length + folders.length).toBeLessThanOrEqual(request.limit ?? 1000);
    found.push(...objects.map(({ key }) => key), ...folders);
  }
  return found;
}

/** `open` gives an empty store each time. */
export function objectStoreContract(open: () => Promise<ObjectStore>): void {
  let store: ObjectStore;
  beforeEach(async () => void (store = await open()));
  afterEach(() => store.close());

  /** A put that waits before it reads its last bytes. */
  async function heldPut(key: string, signal = never) {
    let reach!: (release: () => void) => void;
    const reached = new Promise<() => void>((resolve) => (reach = resolve));
    const source = async (into: Buffer, position: number) => {
      into.fill(1);
      if (position + into.length === LARGE_BYTES) await new Promise<void>(reach);
    };
    const outcome = store.put(key, LARGE_BYTES, source, signal).catch((error: unknown) => error);
    return { release: await reached, outcome };
  }

  test("a get gives the range, or as much of it as there is", async () => {
    await put(store, "a/b", "0123456789");
    const ranges = [
      [0, 10],
      [0, 99],
      [3, 4],
      [9, 5],
      [10, 5],
      [50, 5],
      [2, 0],
    ];
    const found = await Promise.all(ranges.map(async ([at, length]) => String(await get(store, "a/b", at, length))));
    expect(found).toEqual(["0123456789", "0123456789", "3456", "9", "", "", ""]);
    const memory = Buffer.from("......");
    await store.get("a/b", 1, memory.subarray(2, 4), never);
    expect(String(memory)).toBe("..12..");
  });

  test("an empty object is not a missing one", async () => {
    await put(store, "empty", "");
    expect(await get(store, "empty")).toHaveLength(0);
    await expect(get(store, "absent")).rejects.toMatchObject({ fault: "missing" });
    await expect(get(store, "absent/below")).rejects.toMatchObject({ fault: "missing" });
  });

  test("a put replaces, and the listing gives size and time", async () => {
    await put(store, "key", "the first");
    await put(store, "key", "next");
    expect(String(await get(store, "key"))).toBe("next");
    const { objects } = await store.list({ prefix: "" }, never);
    expect(objects).toEqual([{ key: "key", sizeBytes: 4, modifiedMs: expect.closeTo(Date.now(), -5) }]);
  });

  test("a large object is read from its source in order, and comes back whole", async () => {
    const bytes = noise(LARGE_BYTES);
    let nextPosition = 0;
    const source = async (into: Buffer, position: number) => {
      expect(position).toBe(nextPosition);
      await sourceOf(bytes)(into, position);
      nextPosition += into.length;
    };
    await store.put("large", bytes.length, source, never);
    expect((await get(store, "large", 0, LARGE_BYTES + 1)).equals(bytes)).toBe(true);
    expect(await get(store, "large", 8 * MIB - 5, 10)).toEqual(bytes.subarray(8 * MIB - 5, 8 * MIB + 5));
    expect(await store.unfinishedUploads("", never)).toEqual([]);
  });

  test("keys keep their odd characters", async () => {
    const odd = ["a b", "a+b", "a%20b", "a%", "q?x=1&y#z", "<x>&amp;'\"", "(*)!~@$,;:=", "é日本😀", " edge ", "..."];
    const keys = odd.map((name) => `odd +/${name}`);
    for (const key of keys) await put(store, key, key);
    for (const key of keys) expect(String(await get(store, key))).toBe(key);
    const ordered = keys.toSorted((a, b) => Buffer.from(a).compare(Buffer.from(b)));
    expect(await names(store, { prefix: "odd +/", limit: 3 })).toEqual(ordered);
    expect(await names(store, { prefix: "", shallow: true })).toEqual(["odd +/"]);
    await store.delete(keys, never);
    expect(await names(store)).toEqual([]);
  });

  test("keys that could reach outside the prefix are refused", async () => {
    for (const key of ["", "../a", "a/../../b", "/a", "a//b", "a/", "a\\b", "a\nb", "~uploads/a", "x".repeat(256)]) {
      await expect(put(store, key, "x")).rejects.toMatchObject({ fault: "refused" });
      await expect(get(store, key)).rejects.toMatchObject({ fault: "refused" });
      await expect(store.delete([key], never)).rejects.toMatchObject({ fault: "refused" });
    }
  });

  test("listings go by prefix, page by page, and by level", async () => {
    const keys = ["s/1", "t/0/a", "t/0/b", "t/1/a", "t/10/a", "t/2/x/y", "t/loose", "tt/1"];
    for (const key of keys.toReversed()) await put(store, key, "x");
    for (const limit of [1, 2, 3, 8, 1000]) {
      expect(await names(store, { prefix: "", limit })).toEqual(keys);
      const level = await names(store, { prefix: "t/", shallow: true, limit });
      expect(level.sort()).toEqual(["t/0/", "t/1/", "t/10/", "t/2/", "t/loose"]);
    }
    expect(await names(store, { prefix: "t/1" })).toEqual(["t/1/a", "t/10/a"]);
    expect(await names(store, { prefix: "none/" })).toEqual([]);
  });

  test("a listing goes on though its pages are deleted", async () => {
    for (let i = 0; i < 7; i++) await put(store, `t/${i >> 1}/${i}`, "x");
    for await (const { objects } of pagesOf(store, { prefix: "t/", limit: 2 }, never)) {
      await store.delete(
        objects.map(({ key }) => key),
        never,
      );
    }
    expect(await names(store)).toEqual([]);
  });

  test("a delete takes more keys than one request can, and passes over missing ones", async () => {
    for (const key of ["k/0", "k/1000", "k/stays"]) await put(store, key, "x");
    await store.delete(
      Array.from({ length: 1001 }, (_, i) => `k/${i}`),
      never,
    );
    await store.delete([], never);
    expect(await names(store)).toEqual(["k/stays"]);
  });

  test.each([10, LARGE_BYTES])("a source that fails near the end of %i bytes leaves the old object", async (size) => {
    await put(store, "key", "old");
    const failure = new Error("unreadable");
    const source = async (into: Buffer, position: number) => {
      if (position + into.length === size) throw failure;
    };
    await expect(store.put("key", size, source, never)).rejects.toBe(failure);
    expect(String(await get(store, "key"))).toBe("old");
    await expect.poll(() => store.unfinishedUploads("", never), { timeout: 20_000 }).toEqual([]);
  });

  test("an unfinished upload is listed apart, and fails once it is aborted", async () => {
    const { release, outcome } = await heldPut("t/a b+c");
    expect(await names(store)).toEqual([]);
    expect(await store.unfinishedUploads("other/", never)).toEqual([]);
    const uploads = await store.unfinishedUploads("t/", never);
    expect(uploads).toMatchObject([{ key: "t/a b+c" }]);
    await store.abortUpload(uploads[0]!, never);
    await store.abortUpload(uploads[0]!, never);
    release();
    expect(await outcome).toMatchObject({ fault: "unavailable" });
    expect(await names(store)).toEqual([]);
  });

  test("a signal ends a call with its reason", async () => {
    const controller = new AbortController();
    const { signal } = controller;
    const { release, outcome } = await heldPut("key", signal);
    controller.abort(new Error("stopping"));
    release();
    expect(await outcome).toBe(signal.reason);
    await expect(store.get("key", 0, Buffer.alloc(1), signal)).rejects.toBe(signal.reason);
    await expect(store.list({ prefix: "" }, signal)).rejects.toBe(signal.reason);
    await expect(store.delete(["key"], signal)).rejects.toBe(signal.reason);
    expect(await names(store)).toEqual([]);
  });
}
