import { AlterReplicaLogDirs } from "../../../../src/protocol/messages/alter-replica-log-dirs.ts";
import { createTopic, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

export default [
  scenario(AlterReplicaLogDirs, "one directory", async (peer, v) => {
    const { name } = await createTopic(peer, { partitions: 2 });
    const { logDir } = peer.side;
    const ask = (label: string, ...dirs: [path: string, name: string, partitions: number[]][]) =>
      peer.ask(label, AlterReplicaLogDirs, v, {
        dirs: dirs.map(([path, name, partitions]) => ({ path, topics: [{ name, partitions }] })),
      });
    await ask("nothing");
    await ask("no partitions", [logDir, name, []]);
    await ask("where they are", [logDir, name, [0, 1]]);
    await ask("a trailing slash", [`${logDir}/`, name, [0]]);
    for (const [label, path] of Object.entries({ unknown: `${logDir}-not`, relative: "data", empty: "" })) {
      await ask(`${label} path`, [path, name, [0]]);
    }
    await ask("unknown partitions", [logDir, name, [2, -1]]);
    await ask("an unknown topic", [logDir, UNKNOWN_TOPIC.name, [0]]);
    await ask("an unknown topic and path", [`${logDir}-not`, UNKNOWN_TOPIC.name, [0]]);
    await ask("the last path counts", [`${logDir}-not`, name, [0, 1]], [logDir, name, [0]]);
  }),
];
