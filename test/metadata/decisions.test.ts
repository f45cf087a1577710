import { describe, expect, test } from "vitest";
import { ZERO_UUID } from "../../src/base/uuid.ts";
import { encodeRecords } from "../../src/metadata/encoding.ts";
import type { MetadataImage, WritableImage } from "../../src/metadata/image.ts";
import { decideCreation, type NewTopic } from "../../src/metadata/topic-creation.ts";
import { decideDeletion } from "../../src/metadata/topic-deletion.ts";
import { decideGrowth } from "../../src/metadata/topic-growth.ts";
import { Errors, Refusal } from "../../src/protocol/errors.ts";
import {
  assignedTopic,
  clusterOf,
  commit,
  creation,
  idOf,
  newId,
  newTopic,
  register,
  registration,
  RULES,
} from "./fixtures.ts";

/** Each topic's error code, or the whole request's. */
function create(image: WritableImage, topics: NewTopic[], rules = RULES) {
  const result = commit(image, () => decideCreation(image, topics, rules, newId));
  if (result instanceof Refusal) return result.error;
  return result.map(({ outcome }) => (outcome instanceof Refusal ? outcome.error : Errors.NONE));
}

function grow(image: WritableImage, name: string, count: number, replicas?: number[][], maxPartitions = 200_000) {
  const assignments = replicas?.map((brokerIds) => ({ brokerIds })) ?? null;
  const result = commit(image, () => decideGrowth(image, [{ name, count, assignments }], maxPartitions));
  return result instanceof Refusal ? result.error : (result[0]!.refusal?.error ?? Errors.NONE);
}

const partitionsOf = (image: MetadataImage, name: string) => image.topicsByName.get(name)!.partitions;
const byName = (name: string) => ({ name, topicId: ZERO_UUID });
const byId = (topicId: string) => ({ name: null, topicId });

describe("creating topics", () => {
  const numbered = (...indexes: number[]) => ({
    ...assignedTopic("t"),
    assignments: indexes.map((partitionIndex) => ({ partitionIndex, brokerIds: [1] })),
  });
  const badNames = ["", ".", "..", "../up", "a/b", "a\\b", "a b", "line\n", "é", "nul\0", "x".repeat(250)];

  test.each<[string, NewTopic, keyof typeof Errors]>([
    ...badNames.map((name) => [JSON.stringify(name.slice(0, 9)), newTopic(name), "INVALID_TOPIC_EXCEPTION"] as never),
    ["a name in use", newTopic("old.one", 0), "TOPIC_ALREADY_EXISTS"],
    ["a name that collides", newTopic("old_one"), "INVALID_TOPIC_EXCEPTION"],
    ["the reserved name", newTopic("__cluster_metadata"), "INVALID_REQUEST"],
    ["no partitions", newTopic("t", 0), "INVALID_PARTITIONS"],
    ["-2 partitions", newTopic("t", -2), "INVALID_PARTITIONS"],
    ["no replicas", newTopic("t", 0, { replicationFactor: 0 }), "INVALID_REPLICATION_FACTOR"],
    ["more replicas than brokers", newTopic("t", 1, { replicationFactor: 3 }), "INVALID_REPLICATION_FACTOR"],
    ["assignments and a count", { ...assignedTopic("t", [1]), numPartitions: 1 }, "INVALID_REQUEST"],
    ["assignments and a factor", { ...assignedTopic("t", [1]), replicationFactor: 1 }, "INVALID_REQUEST"],
    ["an empty assignment", assignedTopic("t", []), "INVALID_REPLICA_ASSIGNMENT"],
    ["an unknown broker", assignedTopic("t", [3]), "INVALID_REPLICA_ASSIGNMENT"],
    ["a broker twice", assignedTopic("t", [1, 1]), "INVALID_REPLICA_ASSIGNMENT"],
    ["uneven assignments", assignedTopic("t", [1], [1, 2]), "INVALID_REPLICA_ASSIGNMENT"],
    ["a gap in the partitions", numbered(0, 2), "INVALID_REPLICA_ASSIGNMENT"],
    ["a partition twice", numbered(0, 0), "INVALID_REPLICA_ASSIGNMENT"],
  ])("refuses %s, and creates the rest", (_, topic, error) => {
    const image = clusterOf(1, 2);
    create(image, [newTopic("old.one")]);
    expect(create(image, [topic, newTopic("x".repeat(249))])).toEqual([Errors[error], Errors.NONE]);
    expect([...image.topicsByName.keys()]).toEqual(["old.one", "x".repeat(249)]);
  });

  test("refuses a repeated name once", () => {
    const image = clusterOf(1);
    expect(create(image, [newTopic("a"), newTopic("b"), newTopic("a")])).toEqual([0, Errors.INVALID_REQUEST]);
    expect([...image.topicsByName.keys()]).toEqual(["b"]);
  });

  test("takes defaults from the settings, and assignments in any order", () => {
    const image = clusterOf(1, 2);
    const broker = { ...RULES.broker, "num.partitions": 3, "default.replication.factor": 2 };
    const assigned = assignedTopic("b", [2, 1], [1, 2]);
    assigned.assignments.reverse();
    create(image, [newTopic("a", -1, { replicationFactor: -1 }), assigned], { ...RULES, broker });
    expect(partitionsOf(image, "a").map(({ replicas }) => replicas.length)).toEqual([2, 2, 2]);
    expect(partitionsOf(image, "b")).toMatchObject([
      { replicas: [2, 1], isr: [2, 1], leader: 2, leaderEpoch: 0, partitionEpoch: 0 },
      { replicas: [1, 2], isr: [1, 2], leader: 1, leaderEpoch: 0, partitionEpoch: 0 },
    ]);
  });

  test("spreads the leaders and replicas of small topics evenly", () => {
    const image = clusterOf(5, 1, 9);
    for (let i = 0; i < 6; i++) create(image, [newTopic(`t${i}`, 2, { replicationFactor: 2 })]);
    const partitions = [...image.topicsById.values()].flatMap((topic) => topic.partitions);
    for (const nodeId of [1, 5, 9]) {
      expect(partitions.filter(({ leader }) => leader === nodeId)).toHaveLength(4);
      expect(partitions.filter(({ replicas }) => replicas.includes(nodeId))).toHaveLength(8);
    }
  });

  test("allows 10,000 partitions in a request, and refuses the whole of a larger one", () => {
    const image = clusterOf(1);
    expect(create(image, [newTopic("a", 2 ** 31 - 1)])).toBe(Errors.POLICY_VIOLATION);
    expect(create(image, [newTopic("a", 10_000), newTopic("b"), newTopic("c", -5)])).toBe(Errors.POLICY_VIOLATION);
    expect(create(image, [newTopic("a", 10_000)])).toEqual([Errors.NONE]);
    expect(image.partitionCount).toBe(10_000);
  });

  test("keeps the cluster within max.partitions, and a deletion makes room", () => {
    const image = clusterOf(1);
    const rules = { ...RULES, broker: { ...RULES.broker, "max.partitions": 5 } };
    const topics = [newTopic("a", 3), newTopic("b", 3), newTopic("c", 2)];
    expect(create(image, topics, rules)).toEqual([0, Errors.POLICY_VIOLATION, 0]);
    expect(grow(image, "c", 3, undefined, 5)).toBe(Errors.POLICY_VIOLATION);
    commit(image, () => decideDeletion(image, [byName("a")]));
    expect(create(image, [newTopic("b", 3)], rules)).toEqual([0]);
  });
});

describe("adding partitions", () => {
  test("keeps the old partitions and the replication factor", () => {
    const image = clusterOf(1, 2, 3);
    create(image, [assignedTopic("t", [3, 1])]);
    expect(grow(image, "t", 2, [[2, 3]])).toBe(Errors.NONE);
    expect(grow(image, "t", 3)).toBe(Errors.NONE);
    expect(partitionsOf(image, "t").map(({ replicas }) => replicas.join())).toEqual(["3,1", "2,3", "3,1"]);
    expect(image.partitionCount).toBe(3);
  });

  test.each<[string, number, number[][] | undefined, keyof typeof Errors]>([
    ["missing", 3, undefined, "UNKNOWN_TOPIC_OR_PARTITION"],
    ["t", 2, undefined, "INVALID_PARTITIONS"],
    ["t", -1, undefined, "INVALID_PARTITIONS"],
    ["t", 10_003, undefined, "POLICY_VIOLATION"],
    ["t", 4, [[1]], "INVALID_REPLICA_ASSIGNMENT"],
    ["t", 3, [[1, 2]], "INVALID_REPLICA_ASSIGNMENT"],
    ["t", 3, [[7]], "INVALID_REPLICA_ASSIGNMENT"],
  ])("refuses to grow %s to %i on %j", (name, count, replicas, error) => {
    const image = clusterOf(1, 2);
    create(image, [newTopic("t", 2)]);
    expect(grow(image, name, count, replicas)).toBe(Errors[error]);
    expect(image.partitionCount).toBe(2);
  });

  test("stops before a directory's name passes 255 bytes", () => {
    const image = clusterOf(1);
    const name = "x".repeat(249);
    create(image, [newTopic(name, 10_000)]);
    for (let count = 20_000; count <= 100_000; count += 10_000) expect(grow(image, name, count)).toBe(Errors.NONE);
    expect(grow(image, name, 100_001)).toBe(Errors.INVALID_PARTITIONS);
  });
});

describe("deleting topics", () => {
  test("goes by name or id, and frees the name and those that collide with it", () => {
    const image = clusterOf(1);
    create(image, [newTopic("a.b"), newTopic("a_b"), newTopic("c")]);
    const [first, second] = [...image.topicsById.keys()] as [string, string];
    expect(commit(image, () => decideDeletion(image, [byName("a.b")]))).toEqual([{ name: "a.b", topicId: first }]);
    expect(create(image, [newTopic("a.b")])).toEqual([Errors.INVALID_TOPIC_EXCEPTION]);
    expect(commit(image, () => decideDeletion(image, [byId(second)]))).toEqual([{ name: "a_b", topicId: second }]);
    expect(create(image, [newTopic("a.b")])).toEqual([Errors.NONE]);
    expect(image.topicsById.has(first)).toBe(false);
  });

  test("deletes nothing that is unknown or ambiguous", () => {
    const image = clusterOf(1);
    create(image, [newTopic("t")]);
    const { id } = image.topicsByName.get("t")!;
    for (const [topics, error] of [
      [[byName("missing")], Errors.UNKNOWN_TOPIC_OR_PARTITION],
      [[byId(idOf("missing"))], Errors.UNKNOWN_TOPIC_ID],
      [[byId(ZERO_UUID)], Errors.INVALID_REQUEST],
      [[{ name: "t", topicId: id }], Errors.INVALID_REQUEST],
      [[byName("t"), byName("t")], Errors.INVALID_REQUEST],
      [[byId(id), byId(id)], Errors.INVALID_REQUEST],
      [[byName("t"), byId(id)], Errors.INVALID_REQUEST],
    ] as const) {
      expect(decideDeletion(image, topics)).toMatchObject({ records: [], result: [{ refusal: { error } }] });
    }
  });
});

describe("registration", () => {
  test("a restart raises the broker's epoch and those of the partitions that it leads", () => {
    const image = clusterOf(1, 2);
    create(image, [assignedTopic("t", [1, 2], [2, 1], [1, 2])]);
    const endpoints = [{ name: "INSIDE", host: "one.example", port: 1 }];
    expect(commit(image, register(registration(1, { endpoints })))).toMatchObject({ brokerEpoch: 3 });
    expect(image.brokers.get(1)).toMatchObject({ epoch: 3, endpoints });
    expect(partitionsOf(image, "t").map(({ leaderEpoch }) => leaderEpoch)).toEqual([1, 0, 1]);
    expect(partitionsOf(image, "t").map(({ partitionEpoch }) => partitionEpoch)).toEqual([1, 1, 1]);
  });

  test.each([
    [{ clusterId: "another" }, Errors.INCONSISTENT_CLUSTER_ID],
    [
      { directories: [{ id: idOf("another"), path: "/data", foldsCase: false, offline: false, full: false }] },
      Errors.DUPLICATE_BROKER_REGISTRATION,
    ],
    [{ nodeId: 2 }, Errors.INVALID_REGISTRATION],
  ])("refuses a broker that comes back with %j", (difference, error) => {
    expect(register(registration(1, difference), true)(clusterOf(1))).toMatchObject({ records: [], result: { error } });
  });

  test("creating 10,000 partitions, or restarting with them, stores a few bytes", () => {
    const image = clusterOf(1);
    const { records } = creation(newTopic("t", 10_000))(image);
    image.apply(records);
    expect(encodeRecords(records).length).toBeLessThan(100);
    expect(encodeRecords(register(registration(1))(image).records).length).toBeLessThan(200);
  });
});
