import { DescribeTopicPartitions } from "../../../../src/protocol/messages/describe-topic-partitions.ts";
import { HISTORY } from "../history.ts";
import { errorsIn } from "../normalise.ts";
import { createTopic, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

export default [
  scenario(DescribeTopicPartitions, "pages", async (peer, v) => {
    const a = (await createTopic(peer, { partitions: 3 })).name;
    const missing = peer.newName();
    const b = (await createTopic(peer, { partitions: 2 })).name;
    const ask = (label: string, names: string[], responsePartitionLimit = 2000, at?: [string, number]) => {
      const cursor = at ? { topicName: at[0], partitionIndex: at[1] } : null;
      const topics = names.map((name) => ({ name }));
      return peer.ask(label, DescribeTopicPartitions, v, { topics, responsePartitionLimit, cursor });
    };
    await ask("sorted by name", [b, a, b]);
    await ask("after a restart", [HISTORY.name]);
    await ask("unknown and illegal names", [UNKNOWN_TOPIC.name, "a b", a]);
    await peer.ask("an empty name", DescribeTopicPartitions, v, { topics: [{ name: "" }] }, errorsIn);
    for (const limit of [-1, 0, 1, 2, 3, 4, 5]) await ask(`a limit of ${limit}`, [a, missing, b], limit);
    for (const index of [-1, 0, 2, 3, 9]) await ask(`from partition ${index}`, [a, b], 2, [a, index]);
    await ask("from the second topic", [a, b], 9, [b, 1]);
    await ask("from an unknown topic", [a, missing, b], 9, [missing, 1]);
    await ask("from a topic that is not asked for", [a], 9, [b, 0]);
    await ask("all topics, from a cursor", [], 3, [a, 1]);
    await ask("all topics, from a cursor on an unknown one", [], 1, [missing, 1]);
    await peer.ask(
      "all topics",
      DescribeTopicPartitions,
      v,
      { topics: [], cursor: { topicName: a, partitionIndex: 0 } },
      (reply) => reply.topics.filter(({ name }) => peer.owns(name)),
    );
  }),
];
