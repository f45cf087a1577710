import { DescribeLogDirs } from "../../../../src/protocol/messages/describe-log-dirs.ts";
import { append, batchOf, createTopic, deleteTopic, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

export default [
  scenario(DescribeLogDirs, "sizes", async (peer, v) => {
    const [a, b] = [
      await createTopic(peer, { partitions: 3, configs: { "segment.ms": 1000 } }),
      await createTopic(peer),
    ];
    for (const afterMs of [0, 5000]) await append(peer, a, batchOf(3, { afterMs }), 1);
    const ask = (label: string, ...asked: [{ name: string }, number[]][]) =>
      peer.ask(label, DescribeLogDirs, v, {
        topics: asked.map(([{ name }, partitions]) => ({ topic: name, partitions })),
      });
    await ask("some partitions", [a, [1, 0]], [b, [0]]);
    await ask("no topics");
    await ask("no partitions", [a, []]);
    await ask("unknown ones", [a, [1, 3, -1]], [UNKNOWN_TOPIC, [0]]);
    await ask("twice", [a, [1, 1]], [a, [1, 2]]);
    await deleteTopic(peer, b);
    await peer.ask("all", DescribeLogDirs, v, { topics: null }, (reply) => ({
      ...reply,
      results: reply.results.map((dir) => ({ ...dir, topics: dir.topics.filter(({ name }) => peer.owns(name)) })),
    }));
  }),
];
