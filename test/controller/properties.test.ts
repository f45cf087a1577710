import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeRecords } from "../../src/metadata/encoding.ts";
import { WritableImage } from "../../src/metadata/image.ts";
import { minInSync } from "../../src/metadata/min-in-sync.ts";
import { PartitionChanges } from "../../src/metadata/partition-changes.ts";
import type { PartitionImage } from "../../src/metadata/records.ts";
import { failDirectory, loseReplicas, resignReplicas } from "../../src/metadata/replica-loss.ts";
import { isElectable } from "../../src/metadata/standing.ts";
import { targetOf } from "../../src/metadata/transition.ts";
import { commit, idOf, newTopic } from "../metadata/fixtures.ts";
import { histogram, Model } from "./model.ts";

const NODES = [1, 2, 3, 4];
/** Those that heal come more often, so that a partition does not spend most of a run without a leader. */
const KINDS = (
  "write,write,join,join,join,start,start,serve,serve,shrink,fence,hand over,stop," +
  "wipe,resign,fail,prefer,unclean,reassign,reassign,cancel,remove"
).split(",");
const steps = fc.array(
  fc.record({
    kind: fc.constantFrom(...KINDS),
    node: fc.constantFrom(...NODES),
    target: fc.shuffledSubarray(NODES, { minLength: 1 }),
  }),
  { minLength: 30, maxLength: 80 },
);

/** One partition, and which of its replicas truly have every committed record. */
class History {
  readonly model: Model;
  readonly whole: Set<number>;
  readonly settings;

  constructor(replicationFactor: number, settings: Record<string, string>) {
    this.model = new Model(NODES.length, settings);
    this.model.create(newTopic("t", 1, { replicationFactor }));
    this.whole = new Set(this.model.state().replicas);
    this.settings = this.model.config.topic(new Map());
  }

  take({ kind, node, target }: { kind: string; node: number; target: number[] }): void {
    const { model, whole } = this;
    const state = model.state();
    const brokerState = model.image.brokers.get(node)?.state;
    const isIn = (...states: string[]) => states.includes(brokerState!);
    const directoryId = idOf(`directory ${node}`);
    const losesCache = this.settings.durability === "page-cache";
    if (kind === "write" && state.elr.length === 0 && state.isr.length >= minInSync(this.settings, state)) {
      for (const id of whole) if (!state.isr.includes(id)) whole.delete(id);
    } else if (kind === "join" && !state.isr.includes(node) && model.propose([...state.isr, node])) {
      whole.add(node);
    } else if (kind === "shrink" && node !== state.leader) {
      model.propose(state.isr.filter((id) => id !== node));
    } else if (kind === "start") {
      if (losesCache && isIn("serving", "stopping", "fenced")) whole.delete(node);
      model.register(node);
    } else if (kind === "serve" && isIn("starting", "fenced")) model.move("serving", node);
    else if (kind === "fence" && isIn("serving", "stopping")) model.move("fenced", node);
    else if (kind === "hand over" && isIn("serving")) model.move("stopping", node);
    else if (kind === "stop" && isIn("serving", "stopping", "fenced")) model.move("stopped", node);
    else if (kind === "wipe") {
      whole.delete(node);
      model.commit((image, config) => loseReplicas(image, config, node, [model.id()]));
    } else if (kind === "resign") {
      if (model.commit((image, config) => resignReplicas(image, config, node, [model.id()])).resigned.length > 0)
        whole.delete(node);
    } else if (
      kind === "fail" &&
      isIn("serving") &&
      state.replicas.includes(node) &&
      isElectable(model.image, node, model.id().topicId, 0)
    ) {
      // Only a directory that is still online can take a replica.
      if (model.image.brokers.get(node)!.directories[0]!.offline) return;
      model.image.apply([
        { type: "placement", topicId: model.id().topicId, nodeId: node, directoryId, partitions: [0] },
      ]);
      if (losesCache) whole.delete(node);
      model.commit((image, config) => failDirectory(image, config, node, directoryId));
    } else if (kind === "prefer") model.elect("preferred");
    else if (kind === "unclean") model.elect("unclean");
    else if (kind === "reassign") model.reassign(target);
    else if (kind === "cancel") model.reassign(null);
    else if (kind === "remove") model.remove(node);
  }

  check(before: PartitionImage, { kind, node: actor }: { kind: string; node: number }): void {
    const { model, whole, settings } = this;
    const after = model.state();
    const { replicas, isr, elr, adding, removing, leader } = after;
    const has = (fact: boolean, what: string) => {
      if (!fact) expect.fail(`${what}, after "${kind}": ${JSON.stringify({ before, after })}`);
    };
    for (const list of [replicas, [...isr, ...elr], adding, removing]) {
      has(new Set(list).size === list.length && list.every((id) => replicas.includes(id)), "lists name replicas, once");
    }
    has(targetOf(after).length > 0 && replicas.every((id) => model.image.brokers.has(id)), "replicas are brokers");
    has(leader === -1 ? isr.length === 0 : isr.includes(leader), "the leader is in the ISR");
    const electable = (id: number) => isElectable(model.image, id, model.id().topicId, 0);
    has(
      isr.every((id) => electable(id) || (isr.length === 1 && model.image.brokers.get(id)!.state === "stopping")),
      "the ISR serves",
    );
    has(leader !== -1 || !elr.some(electable), "whoever can lead does");
    has(elr.length === 0 || isr.length < minInSync(settings, after), "an ELR is kept only below the minimum");

    const someoneLeft = before.replicas.some((id) => !replicas.includes(id));
    has(after === before || after.partitionEpoch === before.partitionEpoch + 1, "the partition epoch rises");
    has(
      after.leaderEpoch >= before.leaderEpoch + Number(leader !== before.leader || someoneLeft),
      "the leader epoch rises",
    );
    if (before.removing.length > 0 && removing.length === 0 && (kind === "join" || kind === "shrink")) {
      has(isr.length >= minInSync(settings, after), "no move completes below the minimum");
    }

    for (const id of whole) if (!replicas.includes(id)) whole.delete(id);
    if (leader !== -1 && !whole.has(leader)) {
      const isLastResort = before.elr.every((id) => id === actor) && before.lastLeader === leader;
      const isAllowed = kind === "unclean" || settings["unclean.leader.election.enable"];
      has(isAllowed || isLastResort || replicas.length === 1, "a leader has every committed record");
      whole.clear();
      whole.add(leader);
    }
    has(
      [...isr, ...elr].every((id) => whole.has(id)),
      "the ISR and the ELR have every committed record",
    );
    const { records } = new PartitionChanges(model.image, model.config)
      .sweep(model.image.topicsById.values())
      .decision();
    has(records.length === 0, "no decision leaves work for the controller");
  }
}

test.each<Record<string, string>>([
  {},
  { "log.durability": "page-cache" },
  { "min.insync.replicas": "1" },
  { "min.insync.replicas": "3", "log.durability": "page-cache" },
  { "unclean.leader.election.enable": "true" },
])("no sequence of events breaks a partition's invariants, with %j", (settings) => {
  fc.assert(
    fc.property(fc.constantFrom(...NODES), steps, (replicationFactor, list) => {
      const history = new History(replicationFactor, settings);
      for (const step of list) {
        const before = history.model.state();
        history.take(step);
        history.check(before, step);
      }
      const { image } = history.model;
      const rebuilt = new WritableImage();
      commit(rebuilt, () => ({ records: [...image.snapshot()], result: undefined }));
      expect([rebuilt.brokers, rebuilt.topicsById, rebuilt.lastBrokerEpoch]).toEqual([
        image.brokers,
        image.topicsById,
        image.lastBrokerEpoch,
      ]);
    }),
    { seed: 966, numRuns: 200 },
  );
});

test("each partition is in as many racks as it can be, and leaders are even", () => {
  const racks = fc.array(fc.constantFrom("a", "b", "c", "d"), { minLength: 1, maxLength: 9 });
  fc.assert(
    fc.property(racks, fc.nat(), fc.integer({ min: 1, max: 60 }), (rackOf, pick, count) => {
      const replicationFactor = 1 + (pick % rackOf.length);
      const model = new Model(rackOf);
      model.create(newTopic("earlier", 1 + (pick % 7)));
      model.create(newTopic("t", count, { replicationFactor }));
      for (const { replicas } of model.partitions()) {
        expect(new Set(replicas).size).toBe(replicationFactor);
        expect(new Set(replicas.map((id) => rackOf[id - 1])).size).toBe(
          Math.min(replicationFactor, new Set(rackOf).size),
        );
      }
      const led = histogram(model.partitions().map(({ leader }) => leader));
      expect(Math.max(...led)).toBe(Math.ceil(count / rackOf.length));
    }),
    { seed: 36 },
  );
});

test.each([["abc"], ["aabbcc"], ["aaaaa"], ["abababab"]])(
  "with racks %s, every broker has as many replicas",
  (racks) => {
    const model = new Model(racks.split(""));
    model.create(newTopic("t", racks.length * 5, { replicationFactor: 3 }));
    expect(histogram(model.partitions().flatMap(({ replicas }) => replicas))).toEqual(Array(racks.length).fill(15));
  },
);

test("fencing a broker with 10,000 partitions takes about three bytes for each, and spreads those that it led", () => {
  const model = new Model(3);
  const assignments = Array.from({ length: 10_000 }, (_, partitionIndex) => ({ partitionIndex, brokerIds: [1, 2, 3] }));
  model.create(newTopic("t", -1, { replicationFactor: -1, assignments }));
  expect(model.move("fenced", 1).count("elected")).toBe(10_000);
  expect(histogram(model.partitions().map(({ leader }) => leader))).toEqual([5000, 5000]);
  expect(new Set(model.partitions()).size).toBe(2);
  expect(encodeRecords(model.image.snapshot()).length).toBeLessThan(31_000);
});
