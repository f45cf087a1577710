import { CreatePartitions } from "../../../../src/protocol/messages/create-partitions.ts";
import { Metadata } from "../../../../src/protocol/messages/metadata.ts";
import { append, batchOf, compareLog, createTopic, TIMEOUT_MS, type Topic, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

function grow({ name }: Topic, count: number, assigned?: number[][]) {
  return { name, count, assignments: assigned?.map((brokerIds) => ({ brokerIds })) ?? null };
}

export default [
  scenario(CreatePartitions, "counts and assignments", async (peer, v) => {
    const [topic, other] = [await createTopic(peer, { partitions: 2 }), await createTopic(peer)];
    const ask = (label: string, topics: ReturnType<typeof grow>[], validateOnly = false) =>
      peer.ask(label, CreatePartitions, v, { topics, timeoutMs: TIMEOUT_MS, validateOnly });
    await ask("none", []);
    for (const count of [2, 1, 0, -1, 3]) await ask(`to ${count}`, [grow(topic, count)]);
    await ask("validation only", [grow(topic, 9), grow(other, 1)], true);
    await ask("unknown topics", [grow(UNKNOWN_TOPIC, 2), grow({ ...UNKNOWN_TOPIC, name: "a b" }, 2), grow(other, 2)]);
    await ask("a topic twice", [grow(topic, 4), grow(other, 3), grow(topic, 5)]);
    await ask("too few assignments", [grow(topic, 5, [[1]])]);
    await ask("too many assignments", [grow(topic, 4, [[1], [1]])]);
    await ask("an empty list of assignments", [grow(topic, 4, [])]);
    await ask("no replicas", [grow(topic, 4, [[]])]);
    await ask("an unknown broker", [grow(topic, 4, [[2]])]);
    await ask("a broker twice", [grow(topic, 4, [[1, 1]])]);
    await ask("good assignments", [grow(topic, 5, [[1], [1]])]);
    await peer.settle();
    await peer.ask("the topics", Metadata, 12, { topics: [topic, other] });
    await append(peer, topic, batchOf(1), 4);
    await compareLog(peer, "a new partition serves", topic, 4);
  }),
];
