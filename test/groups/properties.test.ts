import fc from "fast-check";
import { expect, test } from "vitest";
import type { GroupMachine } from "../../src/groups/machine.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { ClassicClient, NewClient } from "./model-clients.ts";
import { compacted, GROUP, Rig } from "./rig.ts";

const TOPICS = ["a", "b", "c"];
const topics = fc.subarray(TOPICS, { minLength: 1 });
const who = fc.nat(4);
const weighted = (weight: number, fields: Record<string, fc.Arbitrary<any>>) => ({
  weight,
  arbitrary: fc.record(fields),
});
const kind = fc.constant;

const event = fc.oneof(
  weighted(40, {
    kind: kind("step"),
    who,
    losesReply: fc.nat(9).map((n) => n === 0),
    isRefused: fc.nat(14).map((n) => n === 0),
  }),
  weighted(6, {
    kind: kind("start"),
    who,
    topics,
    type: fc.constantFrom("classic", "classic", "uniform", "range", "static"),
  }),
  weighted(2, { kind: kind("leave"), who }),
  weighted(2, { kind: kind("subscribe"), who, topics }),
  weighted(1, { kind: kind("grow"), topic: fc.constantFrom(...TOPICS) }),
  weighted(1, {
    kind: kind("restart"),
    share: fc.double({ min: 0, max: 1, noNaN: true }),
    dropsTombstones: fc.boolean(),
  }),
  weighted(3, { kind: kind("pause") }),
);

/** All that is stored of a consumer group, and what is worked out from it. */
function stateOf(machine: GroupMachine) {
  const group = machine.world.consumerGroups.get(GROUP);
  if (group === undefined) return undefined;
  const { current, target, profiles, holdings, targets, topicCounts, assignorVotes, protocolCounts, classicCount } =
    group;
  const held = [...machine.world.image.topicsById.values()].map(({ id, partitions }) =>
    partitions.map((_, i) => group.isHeld(id, i)),
  );
  const statics = [0, 1, 2, 3, 4].map((i) => group.staticMember(`instance${i}`)?.memberId);
  return {
    current,
    target,
    profiles,
    holdings,
    targets,
    topicCounts,
    assignorVotes,
    protocolCounts,
    classicCount,
    held,
    statics,
  };
}

test("no partition has two owners, the group settles, and any compacted log gives the same state", () => {
  const seen = new Set<string>();
  const property = fc.property(
    fc.array(event, { minLength: 100, maxLength: 250 }),
    fc.constantFrom(0, 1000),
    (events, intervalMs) => {
      const rig = new Rig({ "group.consumer.assignment.interval.ms": intervalMs });
      for (const name of TOPICS) rig.topic(name, 3);
      const clients = new Map<number, NewClient | ClassicClient>();
      const owned = () => [...clients.values()].flatMap((client) => [...client.owned]);
      const checkOwners = () => {
        if (new Set(owned()).size < owned().length) throw new Error(`Two owners among ${owned().join(" ")}`);
        const group = rig.machine.group(GROUP);
        if (group?.type === "consumer" && group.classicCount > 0) seen.add("mixed");
        if (group?.lastRebalance.rebalanceReason.includes("moved to the classic")) seen.add("moved back");
      };

      // These take less time in all than any timeout, so every client that reads is still a member.
      for (const [i, e] of events.entries()) {
        const client = clients.get(e.who);
        if (e.kind === "step") {
          rig.refusal = e.isRefused ? Errors.COORDINATOR_NOT_AVAILABLE : undefined;
          client?.step(e.losesReply);
          rig.refusal = undefined;
        } else if (e.kind === "start" && client === undefined) {
          const options = e.type === "static" ? { instanceId: `instance${e.who}` } : { serverAssignor: e.type };
          clients.set(
            e.who,
            e.type === "classic" ? new ClassicClient(rig, e.topics) : new NewClient(rig, `m${i}`, e.topics, options),
          );
        } else if (e.kind === "leave") {
          client?.leave();
          clients.delete(e.who);
        } else if (e.kind === "subscribe" && client !== undefined) client.topics = e.topics;
        else if (e.kind === "grow") rig.topic(e.topic, rig.image.topicsByName.get(e.topic)!.partitions.length + 2);
        else if (e.kind === "pause") rig.pass(400);
        else if (e.kind === "restart") {
          const before = stateOf(rig.machine);
          rig.log = compacted(rig.log, e.share, e.dropsTombstones);
          rig.restart();
          expect(stateOf(rig.machine)).toEqual(before);
        }
        checkOwners();
      }

      // Long enough for the sessions of members whose clients have gone.
      for (let round = 0; round < 150; round++) {
        for (const client of clients.values()) {
          if (round === 100 && client instanceof ClassicClient) client.refresh();
          client.step(false);
          checkOwners();
        }
        rig.pass(1000);
      }
      const wanted = [...new Set([...clients.values()].flatMap((client) => client.topics))].map((name) =>
        rig.image.topicsByName.get(name)!,
      );
      expect(owned().sort()).toEqual(
        wanted.flatMap(({ id, partitions }) => partitions.map((_, i) => `${id}/${i}`)).sort(),
      );
      expect(rig.machine.group(GROUP)?.state ?? "Empty").toBe(clients.size > 0 ? "Stable" : "Empty");
      expect(stateOf(rig.replay(compacted(rig.log, 1, true)))).toEqual(stateOf(rig.machine));
    },
  );
  fc.assert(property, { seed: 848, numRuns: 100, endOnFailure: true });
  expect([...seen].sort()).toEqual(["mixed", "moved back"]);
});

test("of the commits that count, the last written wins, in any compacted log", () => {
  const producerId = fc.constantFrom(1, 2);
  const operation = fc.oneof(
    fc.record({ partition: fc.nat(2), producerId: fc.oneof(producerId, fc.constant(-1)) }),
    fc.record({ producerId, committed: fc.boolean() }),
  );
  const property = fc.property(
    fc.array(operation, { maxLength: 30, size: "max" }),
    fc.nat(10),
    (operations, tenths) => {
      const rig = new Rig();
      rig.topic("t", 3);
      const commits: { partition: number; offset: number; producerId: number; counts?: boolean }[] = [];
      for (const [offset, op] of operations.entries()) {
        if ("partition" in op) {
          rig.commit("t", op.partition, offset, { producerId: op.producerId });
          commits.push({ ...op, offset, counts: op.producerId < 0 ? true : undefined });
        } else {
          rig.endTransaction(op.producerId, op.committed);
          for (const commit of commits) if (commit.producerId === op.producerId) commit.counts ??= op.committed;
        }
      }
      const expected = Object.fromEntries(commits.filter((c) => c.counts).map((c) => [`t-${c.partition}`, c.offset]));
      const unstable = commits.filter((c) => c.counts === undefined && `t-${c.partition}` in expected);
      const whenStable = {
        ...expected,
        ...Object.fromEntries(unstable.map((c) => [`t-${c.partition}`, `error ${Errors.UNSTABLE_OFFSET_COMMIT}`])),
      };
      for (const machine of [rig.machine, rig.replay(compacted(rig.log, tenths / 10, true))]) {
        expect(rig.offsets(false, machine)).toEqual(expected);
        expect(rig.offsets(true, machine)).toEqual(whenStable);
      }
    },
  );
  fc.assert(property, { seed: 447, numRuns: 200 });
});
