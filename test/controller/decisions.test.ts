import { describe, expect, test } from "vitest";
import { silentLogger } from "../../src/base/logger.ts";
import { changeIsrs } from "../../src/metadata/isr-changes.ts";
import { minInSync } from "../../src/metadata/min-in-sync.ts";
import { failDirectory, loseReplicas, resignReplicas } from "../../src/metadata/replica-loss.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { assignedTopic, idOf, newTopic } from "../metadata/fixtures.ts";
import { histogram, Model } from "./model.ts";

const PAGE_CACHE = { "log.durability": "page-cache" };

/** Five brokers, and a topic with one partition. */
function withReplicas(replicas: number[], settings = {}): Model {
  const model = new Model(5, settings);
  model.create(assignedTopic("t", replicas));
  return model;
}

function place(model: Model, nodeId: number, partitions = [0]): string {
  const directoryId = idOf(`directory ${nodeId}`);
  model.image.apply([{ type: "placement", topicId: model.id().topicId, nodeId, directoryId, partitions }]);
  return directoryId;
}

test.each([
  [null, [1, 2], [], 1],
  [null, [1, 2, 3], [], 2],
  [null, [1, 2, 3], [3], 1],
  [1, [1, 2, 3], [], 1],
  [3, [1, 2], [], 2],
  [2, [1, 2, 3], [2, 3], 1],
])("a minimum ISR of %j with replicas %j, adding %j, counts as %i", (set, replicas, adding, expected) => {
  expect(minInSync({ "min.insync.replicas": set }, { replicas, adding })).toBe(expected);
});

describe("elections", () => {
  test("only replicas that left the ISR below its minimum are eligible", () => {
    const model = withReplicas([1, 2, 3]);
    for (const nodeId of [3, 2, 1]) model.move("fenced", nodeId);
    expect(model.state()).toMatchObject({ leader: -1, isr: [], elr: [2, 1], lastLeader: 1 });
    model.start(3);
    expect(model.state().leader).toBe(-1);
    model.start(2);
    expect(model.state()).toMatchObject({ leader: 2, isr: [2], elr: [1], lastLeader: -1 });
    model.propose([2, 3]);
    expect(model.state().elr).toEqual([]);
  });

  test("after a crash a page-cache replica is not eligible, and the last leader is the last resort", () => {
    const model = withReplicas([1, 2, 3], PAGE_CACHE);
    for (const nodeId of [3, 2, 1]) model.move("fenced", nodeId);
    model.start(1);
    expect(model.state()).toMatchObject({ leader: -1, elr: [2], lastLeader: 1 });
    model.register(2);
    expect(model.state()).toMatchObject({ leader: 1, isr: [1], elr: [] });
  });

  test("after a clean stop it is", () => {
    const model = withReplicas([1, 2], PAGE_CACHE);
    model.move("stopped", 1, 2);
    model.register(2);
    model.start(2);
    expect(model.state().leader).toBe(2);
  });

  test("a replica that lost its data never leads, unless it is the only one", () => {
    const model = new Model(2);
    model.create(assignedTopic("t", [1, 2], [1, 2]));
    model.reassign([1], 1);
    model.propose([1]);
    model.commit((image, config) =>
      loseReplicas(image, config, 1, [model.id(0), model.id(1), model.id(1), model.id(9)]),
    );
    expect(model.partitions()).toMatchObject([
      { leader: -1, elr: [], lastLeader: -1 },
      { leader: 1, leaderEpoch: 2 },
    ]);
  });

  test("a replica resigns only where another is in sync, and that raises the leader epoch", () => {
    const model = new Model(2);
    model.create(assignedTopic("t", [1, 2], [2, 1]));
    model.propose([1]);
    expect(
      model.commit((image, config) => resignReplicas(image, config, 1, [model.id(0), model.id(1)])).resigned,
    ).toEqual([model.id(1)]);
    expect(model.partitions()).toMatchObject([{ leader: 1 }, { leader: 2, isr: [2], leaderEpoch: 1 }]);
  });

  test("a failed directory costs only the replicas in it", () => {
    const model = new Model(2);
    model.create(assignedTopic("t", [1, 2], [1, 2]));
    const directoryId = place(model, 1);
    model.commit((image, config) => failDirectory(image, config, 1, directoryId));
    expect(model.partitions().map(({ isr }) => isr)).toEqual([[2], [1, 2]]);
    expect(model.propose([2, 1])).toBe(false);
  });

  test("a stopping broker keeps what nobody can take, until somebody can", () => {
    const model = withReplicas([1, 2]);
    model.propose([1]);
    model.move("stopping", 1);
    expect(model.state()).toMatchObject({ leader: 1, leaderEpoch: 0 });
    model.propose([1, 2]);
    expect(model.state()).toMatchObject({ leader: 2, isr: [2] });
  });

  test("a broker's default allows unclean elections, but not of the transaction log, and each is logged", () => {
    const model = new Model(2, {
      "unclean.leader.election.enable": "true",
      "transaction.state.log.replication.factor": "2",
    });
    for (const name of ["t", "__transaction_state"]) {
      model.create(assignedTopic(name, [1, 2]));
      model.propose([1], 0, name);
    }
    const lines: string[] = [];
    model.move("fenced", 1).report({ ...silentLogger, error: (line) => lines.push(line) }, "Cause.");
    expect([model.state().leader, model.state(0, "__transaction_state").leader]).toEqual([2, -1]);
    expect(lines).toEqual([expect.stringMatching(/^Cause\..* not in sync.*\(t-0\); 1 left without a leader/)]);
  });

  test("an operator's elections say why they fail", () => {
    const model = withReplicas([1, 2]);
    expect(model.elect("unclean")?.error).toBe(Errors.ELECTION_NOT_NEEDED);
    model.move("fenced", 1);
    expect(model.elect("preferred")?.error).toBe(Errors.PREFERRED_LEADER_NOT_AVAILABLE);
    model.move("fenced", 2);
    expect(model.elect("unclean")?.error).toBe(Errors.ELIGIBLE_LEADERS_NOT_AVAILABLE);
    model.start(1);
    expect(model.elect("unclean")).toBeUndefined();
    expect(model.state()).toMatchObject({ leader: 1, isr: [1], elr: [] });
  });
});

test("a proposal fails on any epoch that has moved, and on an ISR that cannot be", () => {
  const model = withReplicas([1, 2, 3]);
  model.propose([1, 2]);
  const late = model.proposal([1, 2, 3]);
  model.start(3);
  const good = model.proposal([1, 2, 3]);
  const bad = [late, { ...good, leaderEpoch: 1 }, { ...good, partitionEpoch: 0 }, { ...good, partition: 1 }];
  bad.push(model.proposal([2]), model.proposal([1, 4]), model.proposal([1, 1]));
  const verdicts = (leader: ReturnType<Model["holder"]>) =>
    changeIsrs(model.image, model.config, leader, [...bad, good, good]).result.accepted;
  expect(verdicts(model.holder(1))).toEqual([...bad.map(() => false), true, false]);
  expect(verdicts(model.holder(2))).not.toContain(true);
  expect(verdicts({ nodeId: 1, brokerEpoch: 0 })).not.toContain(true);
});

describe("reassignments", () => {
  test("complete when the new replicas are in sync, and drop the old placements", () => {
    const model = withReplicas([1, 2, 3]);
    place(model, 1);
    model.reassign([4, 5, 3]);
    expect(model.state()).toMatchObject({
      replicas: [4, 5, 3, 1, 2],
      adding: [4, 5],
      removing: [1, 2],
      leaderEpoch: 0,
    });
    model.propose([1, 2, 3, 5]);
    expect(model.state().leader).toBe(1);
    model.propose([1, 2, 3, 5, 4]);
    expect(model.state()).toMatchObject({ replicas: [4, 5, 3], adding: [], removing: [], leader: 4, leaderEpoch: 1 });
    expect(model.image.directories.counts(1).size).toBe(0);
  });

  test("wait while completing would leave too few in sync", () => {
    const model = withReplicas([1, 2, 3]);
    model.propose([1]);
    model.reassign([4, 2, 3]);
    model.propose([1, 4]);
    expect(model.state().removing).toEqual([1]);
    model.propose([1, 4, 2]);
    expect(model.state()).toMatchObject({ replicas: [4, 2, 3], isr: [4, 2] });
  });

  test("can be replaced and then cancelled, back to the first replicas", () => {
    const model = withReplicas([1]);
    model.reassign([2, 3]);
    model.propose([1, 2]);
    model.reassign([4]);
    expect(model.state()).toMatchObject({ replicas: [4, 2, 1], adding: [4, 2], removing: [2, 1] });
    expect(model.reassign(null)).toBeUndefined();
    expect(model.state()).toMatchObject({ replicas: [1], isr: [1], adding: [], removing: [] });
  });

  test("are not cancelled while only a new replica has the records", () => {
    const model = withReplicas([1]);
    model.reassign([2, 3]);
    model.propose([1, 2]);
    model.move("fenced", 1);
    expect(model.reassign(null)?.error).toBe(Errors.INVALID_REPLICA_ASSIGNMENT);
  });

  test("change the replication factor only if allowed", () => {
    const model = withReplicas([1, 2, 3]);
    expect(model.reassign([3, 2], 0, false)?.error).toBe(Errors.INVALID_REPLICATION_FACTOR);
    model.reassign([3, 2]);
    expect(model.state()).toMatchObject({ replicas: [3, 2], leader: 3 });
  });
});

describe("membership", () => {
  const blank = { directories: [{ id: idOf("blank"), path: "/data", foldsCase: false, offline: false, full: false }] };

  test("a blank machine takes a node id once its lease has ended, and the old machine cannot take it back", () => {
    const model = withReplicas([1]);
    const old = place(model, 1);
    const taken = { error: Errors.DUPLICATE_BROKER_REGISTRATION };
    expect(model.register(1, blank, true)).toMatchObject(taken);
    model.start(1, blank);
    expect(model.image.brokers.get(1)!.directories).toMatchObject([{ offline: false }, { id: old, offline: true }]);
    expect(model.state().leader).toBe(-1);
    expect(model.register(1, {}, true)).toMatchObject(taken);
    expect(model.register(1, blank, true)).toHaveProperty("brokerEpoch");
  });

  test("a broker is removed only if no record goes with it, and its epoch is never used again", () => {
    const model = new Model(3);
    model.create(assignedTopic("t", [3, 1], [3, 1]));
    model.reassign([3], 1);
    expect(model.remove(3)).toMatchObject({ errorMessage: expect.stringContaining("is running") });
    model.move("fenced", 3);
    expect(model.remove(3)).toMatchObject({ errorMessage: expect.stringContaining("all the records of t-1") });
    model.reassign([2], 1);
    model.elect("unclean", 1);
    expect(model.remove(3)).toMatchObject({ replicaCount: 1 });
    expect(model.partitions().map(({ replicas }) => replicas)).toEqual([[1], [2]]);
    expect(model.register(3)).toMatchObject({ brokerEpoch: 4 });
  });

  test("new partitions avoid brokers that are down while there are others, and never follow them as leaders", () => {
    const model = new Model(3);
    model.move("fenced", 1);
    model.create(newTopic("two", 6, { replicationFactor: 2 }));
    model.create(newTopic("t", 6, { replicationFactor: 3 }));
    expect(model.partitions("two").flatMap(({ replicas }) => replicas)).not.toContain(1);
    expect(model.partitions().map(({ replicas, isr }) => [replicas[2], isr.length])).toEqual(Array(6).fill([1, 2]));
    expect(model.create(assignedTopic("down", [1]))).toMatchObject({ error: Errors.INVALID_REPLICA_ASSIGNMENT });
  });

  test("internal topics grow to three replicas as brokers join, with their preferred leaders spread", () => {
    const model = new Model(1);
    for (const name of ["t", "__consumer_offsets"]) model.create(newTopic(name, 48));
    for (const nodeId of [2, 3, 4]) model.start(nodeId);
    const offsets = model.partitions("__consumer_offsets");
    expect(histogram(offsets.flatMap(({ replicas }) => replicas))).toEqual([48, 48, 48]);
    expect(histogram(offsets.map(({ replicas }) => replicas[0]!))).toEqual([16, 16, 16]);
    expect(offsets[0]).toMatchObject({ isr: [1], adding: [2, 3] });
    expect(model.state().replicas).toEqual([1]);
  });
});
