import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { planDrain, planRebalance } from "../../src/client/admin/planner/plan.ts";

const SEEDED = { seed: 6, numRuns: 150 };

function clusters(racks: (string | null)[]) {
  return fc.array(fc.constantFrom(...racks), { minLength: 2, maxLength: 7 }).chain((chosen) => {
    const brokers = chosen.map((rack, index) => ({ nodeId: index + 1, rack, isFenced: false }));
    const ids = brokers.map(({ nodeId }) => nodeId);
    const partition = fc.record({
      topic: fc.constantFrom("a", "b", "c"),
      replicas: fc.shuffledSubarray(ids, { minLength: 1, maxLength: Math.min(4, ids.length) }),
      sizeBytes: fc.nat(1000),
    });
    return fc
      .array(partition, { maxLength: 40, size: "max" })
      .map((partitions) => ({ brokers, partitions: partitions.map((it, index) => ({ ...it, partition: index })) }));
  });
}

const applied = (partitions, moves) =>
  partitions.map((it) => ({
    ...it,
    replicas: moves.find((move) => move.topic === it.topic && move.partition === it.partition)?.to ?? it.replicas,
  }));
const loads = (brokers, partitions) =>
  brokers.map(({ nodeId }) => partitions.filter(({ replicas }) => replicas.includes(nodeId)).length);
const copies = (moves) => moves.flatMap(({ from, to }) => to.filter((id) => !from.includes(id))).length;
const racksOf = (brokers, ids) => new Set(ids.map((id) => brokers[id - 1].rack)).size;
const range = (counts) => Math.max(...counts) - Math.min(...counts);
const brokersUpTo = (count) =>
  Array.from({ length: count }, (_, index) => ({ nodeId: index + 1, rack: null, isFenced: false }));
const onThree = (topic, count) =>
  Array.from({ length: count }, (_, partition) => ({
    topic,
    partition,
    replicas: [0, 1, 2].map((step) => ((partition + step) % 3) + 1),
    sizeBytes: 10,
  }));

describe("a rebalance", () => {
  it("without racks, evens the replicas with the fewest copies possible", () => {
    fc.assert(
      fc.property(clusters([null]), ({ brokers, partitions }) => {
        const moves = planRebalance(brokers, partitions);
        const after = loads(brokers, applied(partitions, moves)).sort((a, b) => a - b);
        expect(range(after)).toBeLessThanOrEqual(1);
        const before = loads(brokers, partitions).sort((a, b) => a - b);
        expect(copies(moves)).toBe(before.reduce((sum, load, rank) => sum + Math.max(0, load - after[rank]), 0));
      }),
      SEEDED,
    );
  });

  it("keeps each partition's size, spreads it over the racks, evens each rack, and is then done", () => {
    fc.assert(
      fc.property(clusters(["x", "y", "z"]), ({ brokers, partitions }) => {
        const after = applied(partitions, planRebalance(brokers, partitions));
        const rackCount = new Set(brokers.map(({ rack }) => rack)).size;
        after.forEach(({ replicas }, index) => {
          expect(replicas).toHaveLength(partitions[index].replicas.length);
          expect(new Set(replicas).size).toBe(replicas.length);
          expect(racksOf(brokers, replicas)).toBe(Math.min(rackCount, replicas.length));
        });
        for (const { rack } of brokers) {
          const inRack = brokers.filter((broker) => broker.rack === rack);
          expect(range(loads(inRack, after))).toBeLessThanOrEqual(1);
        }
        const leads = (id) => after.filter(({ replicas }) => replicas[0] === id).length;
        for (const { replicas } of after) {
          for (const id of replicas) expect(leads(replicas[0]) - leads(id)).toBeLessThanOrEqual(1);
        }
        expect(planRebalance(brokers, after)).toEqual([]);
      }),
      SEEDED,
    );
  });

  it("gives a new broker its share of each topic", () => {
    const partitions = [...onThree("many", 48), ...onThree("few", 8)];
    const after = applied(partitions, planRebalance(brokersUpTo(4), partitions));
    const few = after.filter(({ topic }) => topic === "few");
    expect(loads(brokersUpTo(4), few)).toEqual([6, 6, 6, 6]);
  });

  it("moves the smallest partitions", () => {
    const partitions = [500, 1, 900, 2].map((sizeBytes, partition) => ({
      topic: "t",
      partition,
      replicas: [1],
      sizeBytes,
    }));
    expect(planRebalance(brokersUpTo(2), partitions).map(({ copyBytes }) => copyBytes)).toEqual([1, 2]);
  });

  it("plans for 30,000 partitions", () => {
    expect(copies(planRebalance(brokersUpTo(6), onThree("t", 30_000)))).toBe(45_000);
  });
});

describe("a drain", () => {
  it("empties the broker, copies nothing else, and uses as many racks as before where it can", () => {
    fc.assert(
      fc.property(clusters(["x", "y", "z"]), ({ brokers, partitions }) => {
        const moves = planDrain(brokers, partitions, [1]);
        expect(moves).toHaveLength(loads(brokers, partitions)[0]);
        const racksLeft = new Set(brokers.slice(1).map(({ rack }) => rack)).size;
        for (const { from, to } of moves) {
          expect(to).not.toContain(1);
          expect(to).toEqual(expect.arrayContaining(from.filter((id) => id !== 1)));
          expect(to).toHaveLength(Math.min(from.length, brokers.length - 1));
          expect(new Set(to).size).toBe(to.length);
          expect(racksOf(brokers, to)).toBeGreaterThanOrEqual(Math.min(racksLeft, racksOf(brokers, from)));
        }
      }),
      SEEDED,
    );
  });

  it("gives nothing to a fenced broker", () => {
    const brokers = brokersUpTo(5).map((broker) => ({ ...broker, isFenced: broker.nodeId === 4 }));
    const after = applied(onThree("t", 9), planDrain(brokers, onThree("t", 9), [1]));
    expect(loads(brokers, after)).toEqual([0, 9, 9, 0, 9]);
  });
});
