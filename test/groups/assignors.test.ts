import fc from "fast-check";
import { expect, test } from "vitest";
import type { Subscriber, Topic } from "../../src/protocol/groups/assignor.ts";
import { assignRanges } from "../../src/protocol/groups/range.ts";
import { assignUniformly } from "../../src/groups/assignors/uniform.ts";
import type { Partitions } from "../../src/groups/partitions.ts";

const flat = (partitions: Partitions) =>
  [...partitions].flatMap(([id, indexes]) => indexes.map((index) => `${id}/${index}`));
const all = (topics: readonly Topic[]) =>
  topics.flatMap(({ id, partitionCount }) => Array.from({ length: partitionCount }, (_, i) => `${id}/${i}`));
const member = (memberId: string, topics: readonly Topic[], current: Partitions = new Map()): Subscriber => ({
  memberId,
  instanceId: null,
  topics,
  current,
});

/** Members whose last targets are arbitrary: they overlap, and name partitions that are not theirs or do not exist. */
const groups = (areAlike: boolean) =>
  fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1, maxLength: 5 }).chain((counts) => {
    const topics = counts.map((partitionCount, i) => ({ id: `t${i}`, partitionCount }));
    const current = fc
      .dictionary(fc.constantFrom("t0", "t1", "t2", "gone"), fc.uniqueArray(fc.nat(13)))
      .map((byId) => new Map(Object.entries(byId)));
    const one = fc.tuple(areAlike ? fc.constant(topics) : fc.subarray(topics), current);
    return fc
      .array(one, { minLength: 1, maxLength: 8 })
      .map((members) => members.map((args, i) => member(`m${i}`, ...args)));
  });

test.each([assignUniformly, assignRanges])("%o gives each partition to one of its subscribers", (assign) => {
  const property = fc.property(groups(false), (members) => {
    const shares = assign(members).map(flat);
    expect(shares.flat().sort()).toEqual(all([...new Set(members.flatMap(({ topics }) => topics))]).sort());
    shares.forEach((share, i) => expect(all(members[i]!.topics)).toEqual(expect.arrayContaining(share)));
  });
  fc.assert(property, { seed: 1 });
});

test("uniform leaves no member with two more than one that could take from it, and then changes nothing", () => {
  const property = fc.property(groups(false), (members) => {
    const result = assignUniformly(members);
    const loads = result.map((partitions) => flat(partitions).length);
    result.forEach((partitions, i) => {
      const takers = loads.filter((_, j) => members[j]!.topics.some(({ id }) => partitions.has(id)));
      expect(loads[i]).toBeLessThanOrEqual(Math.min(...takers) + 1);
    });
    expect(assignUniformly(members.map((each, i) => ({ ...each, current: result[i]! })))).toEqual(result);
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});

test("uniform moves the fewest partitions where all subscribe alike", () => {
  const property = fc.property(groups(true), (members) => {
    const free = new Set(all(members[0]!.topics));
    const [quota, extras] = [Math.floor(free.size / members.length), free.size % members.length];
    const had = members.map(({ current }) => flat(current).filter((partition) => free.delete(partition)));
    const keepable =
      had.reduce((sum, { length }) => sum + Math.min(length, quota), 0) +
      Math.min(extras, had.filter(({ length }) => length > quota).length);
    const kept = assignUniformly(members).flatMap((partitions, i) =>
      flat(partitions).filter((each) => had[i]!.includes(each)),
    );
    expect(kept).toHaveLength(keepable);
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});

test("uniform spreads one member's 10,000 partitions over 200, with some of each topic for all", () => {
  const topics = Array.from({ length: 10 }, (_, i) => ({ id: `t${i}`, partitionCount: 1000 }));
  const [everything] = assignUniformly([member("m0", topics)]);
  const result = assignUniformly(
    Array.from({ length: 200 }, (_, i) => member(`m${i}`, topics, i === 0 ? everything : undefined)),
  );
  expect(new Set(result.map((partitions) => flat(partitions).length))).toEqual(new Set([50]));
  expect(result[0]!.size).toBe(10);
});

test("range gives a member the same indexes of equal topics, and orders static members by instance", () => {
  const topics = ["a", "b"].map((id) => ({ id, partitionCount: 5 }));
  const members = [
    member("1", topics),
    { ...member("2", topics), instanceId: "y" },
    { ...member("3", topics), instanceId: "x" },
  ];
  expect(assignRanges(members).map(Object.fromEntries)).toEqual(
    [[4], [2, 3], [0, 1]].map((indexes) => ({ a: indexes, b: indexes })),
  );
});
