import fc from "fast-check";
import { expect, test } from "vitest";
import { MIB } from "../../src/base/bytes.ts";
import { type KeyHash, KeyMap, seededHash } from "../../src/upkeep/key-map.ts";

const HASHES: Record<string, KeyHash> = {
  "its own hash": seededHash(7),
  "a hash by which all keys collide": () => -1,
  "a hash of the length": (_, start, end) => end - start,
};

const argumentsOf = (hash: KeyHash, key: Uint8Array) => {
  const data = new DataView(key.buffer, key.byteOffset, key.length);
  return [hash(data, 0, key.length), data, 0, key.length] as const;
};

const keys = fc.array(fc.uint8Array({ maxLength: 6, max: 2 }), { maxLength: 600, size: "max" });

test.each(Object.keys(HASHES))("with %s, it knows the newest offset of each key that fits", (name) => {
  const property = fc.property(keys, keys, fc.constantFrom(1, 300, 5000, MIB), (puts, others, budgetBytes) => {
    const map = new KeyMap(budgetBytes, HASHES[name]!);
    const offsetOf = (index: number) => 2 ** 40 + 3 * index;
    const model = new Map<string, number>();
    for (const [index, key] of puts.entries()) {
      if (!map.put(...argumentsOf(HASHES[name]!, key), offsetOf(index))) {
        expect(index > 0 && budgetBytes < MIB).toBe(true);
        break;
      }
      model.set(key.join(), offsetOf(index));
    }
    map.seal();
    const around = Array.from({ length: 3 * puts.length + 16 }, (_, i) => offsetOf(0) - 8 + i);
    expect(around.filter((offset) => map.isNewest(offset))).toEqual([...model.values()].sort((a, b) => a - b));
    expect([map.countNewest(0, Infinity), map.countNewest(0, offsetOf(0))]).toEqual([model.size, 0]);
    expect(others.map((key) => map.has(...argumentsOf(HASHES[name]!, key)))).toEqual(
      others.map((key) => model.has(key.join())),
    );
    expect(map.memoryBytes).toBeLessThanOrEqual(Math.max(budgetBytes, 40));
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("it takes memory for the keys that it has, and not for its budget", () => {
  const map = new KeyMap(128 * MIB, seededHash(7));
  for (let offset = 0; offset < 100_000; offset++)
    map.put(...argumentsOf(seededHash(7), Buffer.from(String(offset % 1000))), offset);
  map.seal();
  expect(map.memoryBytes).toBeLessThan(64 * 1024);
});
