// The endurance run is in neither suite. This shows that what judges it can fail.
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { ABORTED_VALUE, GroupReading, Reading, Stream, Table, valueOf } from "./ledgers.ts";
import { MEASURES, trendOf, type Usage } from "./usage.ts";

const stream = () => new Stream("events", 2);
const at = (offset: number, value = valueOf(1, offset)) => ({ partition: 1, offset, value });

test("a record that is acknowledged at another offset fails", () => {
  expect(() => stream().acknowledge(3, at(4))).toThrow("Record 3 of events-1 was stored at 4.");
});

test.each([
  ["lost", at(3)],
  ["repeated", at(2, valueOf(1, 1))],
  ["changed", at(2, `${valueOf(1, 2)}x`)],
  ["from another partition", at(2, valueOf(0, 2))],
  ["aborted", at(2, ABORTED_VALUE)],
])("a reader fails on a record that is %s", (_, third) => {
  const reading = new Reading("reader", stream());
  for (const offset of [0, 1]) reading.see(at(offset));
  expect(() => reading.see(third)).toThrow("where record 2 was due");
});

describe("a group that has read 5 records and committed 3", () => {
  const group = () => {
    const reading = new GroupReading("group", stream());
    for (const offset of [0, 1, 2, 3, 4]) reading.see(at(offset), 0);
    reading.commit([at(3)]);
    return reading;
  };

  test("may go on from 3 to 5 only", () => {
    for (const offset of [3, 5]) group().see(at(offset), 3);
    expect(() => group().see(at(2), 3)).toThrow("went back");
    expect(() => group().see(at(6), 3)).toThrow("skipped");
  });

  test("may have 3 to 5 stored only", async () => {
    for (const offset of [3, 5]) await group().checkStored(async () => [at(offset)]);
    for (const stored of [[], [at(2)], [at(6)]]) {
      await expect(group().checkStored(async () => stored)).rejects.toThrow("not one of 3 to 5");
    }
  });
});

test("a compacted topic must end with each key's last value", async () => {
  const writes = [
    { key: "kept", value: "old" },
    { key: "gone", value: "old" },
    { key: "kept", value: "new" },
    { key: "gone", value: null },
  ];
  const table = new Table();
  for (const { key, value } of writes) table.acknowledge(key, value);
  const check = (...indexes: number[]) => table.check(Readable.from(indexes.map((index) => writes[index])));
  expect(await check(0, 1, 2, 3)).toBe(4);
  expect(await check(2)).toBe(1);
  await expect(check(0, 3)).rejects.toThrow("Key kept has old");
  await expect(check(3)).rejects.toThrow("Key kept has no value");
  await expect(check(1, 2)).rejects.toThrow("Key gone has old");
});

test.each(MEASURES)("steady growth in %s is found, and warming up is not", (measure) => {
  const level = Object.fromEntries(MEASURES.map((name) => [name, 100])) as Usage;
  const grownWith = (figure: (round: number) => number) =>
    trendOf(Array.from({ length: 30 }, (_, round) => ({ ...level, [measure]: figure(round) }))).grown;
  expect(grownWith((round) => 100 + 1.5 * round)).toEqual([measure]);
  expect(grownWith((round) => Math.min(10 * round, 100))).toEqual([]);
});
