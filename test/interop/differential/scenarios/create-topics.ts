import { CreateTopics } from "../../../../src/protocol/messages/create-topics.ts";
import { Metadata } from "../../../../src/protocol/messages/metadata.ts";
import type { Peer } from "../peer.ts";
import { createTopic, newTopic, type Settings, TIMEOUT_MS } from "../requests.ts";
import { scenario } from "../scenario.ts";

type NewTopic = Omit<ReturnType<typeof newTopic>, "assignments"> & {
  assignments: { partitionIndex: number; brokerIds: number[] }[];
};

/** Compares the reply, and then which of the topics exist. */
async function create(peer: Peer, version: number, label: string, topics: NewTopic[], options = {}) {
  await peer.ask(label, CreateTopics, version, { topics, timeoutMs: TIMEOUT_MS, validateOnly: false, ...options });
  await peer.settle();
  const names = topics.map(({ name }) => ({ name }));
  await peer.ask(`${label}: the topics`, Metadata, 12, { topics: names, allowAutoTopicCreation: false });
}

const BAD_SETTINGS: Record<string, Settings> = {
  "an unknown setting": { "no.such.setting": 1 },
  "a broker's setting": { "log.retention.ms": 1 },
  "a null value": { "retention.ms": null },
  "not a number": { "retention.ms": "soon" },
  "out of range": { "segment.bytes": 100 },
  "not one of the choices": { "cleanup.policy": "shred" },
};

export default [
  scenario(CreateTopics, "sizes", async (peer, v) => {
    for (const [numPartitions, replicationFactor] of [
      [3, 1],
      [-1, -1],
      [0, 1],
      [-2, 1],
      [1, 0],
      [1, -2],
      [1, 2],
      [0, 0],
    ] as const) {
      const topic = { ...newTopic(peer.newName(), numPartitions), replicationFactor };
      await create(peer, v, `${numPartitions} partitions of ${replicationFactor} replicas`, [topic]);
    }
    await create(peer, v, "too many partitions", [newTopic(peer.newName(), 2 ** 31 - 1), newTopic(peer.newName())]);
  }),

  scenario(CreateTopics, "names", async (peer, v) => {
    const [taken, name] = [await createTopic(peer), peer.newName()];
    const ask = (label: string, ...names: string[]) =>
      create(
        peer,
        v,
        label,
        names.map((name) => newTopic(name)),
      );
    await ask("none");
    await ask("illegal", "", ".", "..", "a b", "a/b", "é", "x".repeat(250));
    await ask("the longest", peer.newName().padEnd(249, "x"));
    await ask("taken", taken.name, peer.newName());
    await ask("twice in one request", name, peer.newName(), name);
    await ask("with a dot", `${name}.x`);
    await ask("colliding with it", `${name}_x`);
    await ask("differing only in case", `${name}.X`);
    await ask("the metadata log's", "__cluster_metadata");
  }),

  scenario(CreateTopics, "assignments", async (peer, v) => {
    const ask = (label: string, assigned: [number, number[]][], sizes = {}) => {
      const assignments = assigned.map(([partitionIndex, brokerIds]) => ({ partitionIndex, brokerIds }));
      return create(peer, v, label, [
        { ...newTopic(peer.newName(), -1), replicationFactor: -1, assignments, ...sizes },
      ]);
    };
    await ask("in any order", [
      [1, [1]],
      [0, [1]],
    ]);
    await ask("with a partition count", [[0, [1]]], { numPartitions: 1 });
    await ask("with a replication factor", [[0, [1]]], { replicationFactor: 1 });
    await ask("with a gap", [
      [0, [1]],
      [2, [1]],
    ]);
    await ask("a partition twice", [
      [0, [1]],
      [0, [1]],
    ]);
    await ask("a negative partition", [[-1, [1]]]);
    await ask("no replicas", [[0, []]]);
    await ask("an unknown broker", [[0, [2]]]);
    await ask("a broker twice", [[0, [1, 1]]]);
  }),

  scenario(CreateTopics, "settings", async (peer, v) => {
    const settings = { "retention.ms": " 1000 ", "cleanup.policy": "compact, delete", preallocate: "FALSE" };
    await create(peer, v, "good", [newTopic(peer.newName(), 1, settings)]);
    for (const [label, bad] of Object.entries(BAD_SETTINGS)) {
      await create(peer, v, label, [newTopic(peer.newName(), 1, bad)]);
    }
    const configs = ["1000", "2000"].map((value) => ({ name: "retention.ms", value }));
    await create(peer, v, "a setting twice", [{ ...newTopic(peer.newName()), configs }]);
    await create(peer, v, "a bad setting and a bad size", [newTopic(peer.newName(), 0, { "retention.ms": "soon" })]);
  }),

  scenario(CreateTopics, "validation only", async (peer, v) => {
    const taken = await createTopic(peer);
    const topics = [
      newTopic(peer.newName(), 2, { "retention.ms": 5 }),
      newTopic(taken.name),
      newTopic(peer.newName(), 0),
    ];
    await peer.ask("good and bad", CreateTopics, v, { topics, validateOnly: true });
    await peer.settle();
    await peer.ask("nothing was created", Metadata, 12, { topics: [topics[0]!], allowAutoTopicCreation: false });
  }),
];
