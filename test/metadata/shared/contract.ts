// What brokers rely on, run against the store in memory and against etcd.
import { afterEach, expect, test, vi } from "vitest";
import { KeyValueError, type KeyValueStore, only, within } from "../../../src/base/key-value.ts";

export function keyValueContract(open: () => Promise<KeyValueStore>) {
  const opened: KeyValueStore[] = [];
  afterEach(() => opened.splice(0).forEach((store) => store.close()));
  let folders = 0;
  async function begin() {
    const store = await open();
    opened.push(store);
    const folder = `/tailrace/contract-${folders++}`;
    const key = (name: string) => `${folder}/${name}`;
    const put = (name: string, text: string, lease?: string) => ({ key: key(name), value: Buffer.from(text), lease });
    const list = async (limit?: number) =>
      (await store.read([{ ...within(folder), limit }])).found[0]!.map(
        (item) => `${item.key.slice(folder.length + 1)}=${item.value.toString()}`,
      );
    return { store, folder, key, put, list };
  }

  test("ranges are in key order, end before their bound, and keep any bytes", async () => {
    const { store, folder, key, put, list } = await begin();
    const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, index) => index * 7));
    await store.write({ puts: [put("b", "2"), put("a", ""), put("ab", "3"), { key: `${folder}0`, value: bytes }] });
    expect(await list()).toEqual(["a=", "ab=3", "b=2"]);
    expect(await list(2)).toEqual(["a=", "ab=3"]);
    const { found } = await store.read([only(key("a")), only(key("none")), only(`${folder}0`)]);
    expect(found.map((items) => items.length)).toEqual([1, 0, 1]);
    expect(found[2]![0]!.value.equals(bytes)).toBe(true);
  });

  test("a transaction writes all or nothing, and of rivals one wins", async () => {
    const { store, key, put, list } = await begin();
    const succeeds = async (value: string | undefined, to: string) => {
      const when = [{ key: key("head"), value: value === undefined ? value : Buffer.from(value) }];
      const deletes = [{ from: key("x"), to: key(`x${to}`) }];
      return (await store.write({ when, puts: [put("head", to), put(`x${to}`, "")], deletes })).succeeded;
    };
    expect(await succeeds("", "0")).toBe(false);
    expect(await succeeds(undefined, "1")).toBe(true);
    expect([await succeeds(undefined, "2"), await succeeds("0", "2")]).toEqual([false, false]);
    expect(await list()).toEqual(["head=1", "x1="]);
    await Promise.all(["2", "3", "4"].map((to) => succeeds("1", to)));
    expect((await list()).join()).toMatch(/^head=([234]),x\1=$/);
  });

  test("a key keeps the revision that made it", async () => {
    const { store, folder, put } = await begin();
    const first = await store.write({ puts: [put("b", "1")] });
    const second = await store.write({ puts: [put("a", "1"), put("b", "2")] });
    const { revision, found } = await store.read([within(folder)]);
    expect(found[0]!.map((item) => item.createRevision)).toEqual([second.revision, first.revision]);
    expect(second.revision).toBeGreaterThan(first.revision);
    expect(revision).toBeGreaterThanOrEqual(second.revision);
  });

  test("a watch tells of puts and deletions, also after a compaction", async () => {
    const { store, folder, put } = await begin();
    let calls = 0;
    store.watch(within(folder), () => calls++);
    await vi.waitFor(() => expect(calls).toBe(1), 5000);
    const { revision } = await store.write({ puts: [put("a", "1")] });
    await vi.waitFor(() => expect(calls).toBe(2), 5000);
    for (const old of [revision, revision, revision - 1]) await store.compact(old);
    await store.write({ deletes: [within(folder)] });
    await vi.waitFor(() => expect(calls).toBe(3), 5000);
  });

  test("a lease keeps its keys while it is renewed, and takes them with it", { timeout: 20_000 }, async () => {
    const { store, put, list } = await begin();
    const [kept, left, revoked] = [await store.grant(2000), await store.grant(2000), await store.grant(60_000)];
    await store.write({ puts: [put("kept", "", kept), put("left", "", left), put("revoked", "", revoked)] });
    await store.revoke(revoked);
    await store.revoke(revoked);
    expect(await list()).toEqual(["kept=", "left="]);
    await vi.waitUntil(async () => (await store.renew(kept)) && (await list()).length < 2, {
      timeout: 10_000,
      interval: 200,
    });
    expect(await list()).toEqual(["kept="]);
    expect([await store.renew(kept), await store.renew(left), await store.renew(revoked)]).toEqual([
      true,
      false,
      false,
    ]);
    await expect(store.write({ puts: [put("late", "", left)] })).rejects.toThrow(KeyValueError);
  });

  test("a closed store refuses every call", async () => {
    const { store, list } = await begin();
    store.close();
    await expect(list()).rejects.toThrow(KeyValueError);
    await expect(store.grant(2000)).rejects.toThrow(KeyValueError);
  });
}
