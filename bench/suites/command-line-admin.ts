// Commands on topics and groups: ours against Tailrace, and Kafka's against Kafka.
// Every time includes the start of Node or of a JVM, which is nearly all of it for one topic. Our `describe` also
// fetches each partition's offsets. Neither `delete` waits for the files to go.
import { checkCount, tailraceCommand, timeCommand } from "../runner/commands.ts";
import { toolCommand } from "../runner/kafka-tools.ts";
import type { Server } from "../runner/servers.ts";
import { KAFKA, TAILRACE } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { until } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";
import { withClient } from "../runner/with-client.ts";

type Commands = Record<"list" | "describe" | "lag" | "reset" | "delete", string[]>;

const PARTITIONS_PER_TOPIC = 10;
const PREFIX = "stream-";
const GROUP = "readers";

const METRICS = {
  listMs: { title: "List ms" },
  describeMs: { title: "Describe ms" },
  lagMs: { title: "Describe group ms" },
  resetMs: { title: "Reset group ms" },
  deleteMs: { title: "Delete ms" },
};

export const commandLineAdmin: Suite = {
  name: "command-line-admin",
  title: "The command line: topics and groups, with the start of Node or the JVM",
  cold: true,
  metrics: METRICS,
  loads: [load("10", "10 partitions in one topic", 1), load("10000", "10,000 partitions in 1,000 topics", 1000)],
};

function load(name: string, title: string, topicCount: number): Load {
  return {
    name,
    title,
    setups: [TAILRACE, KAFKA],
    comparisons: Object.keys(METRICS).map((metric) => ({ metric, of: TAILRACE, to: KAFKA, atMost: 1 })),
    async run(trial) {
      const server = await trial.servers.start(trial.setup);
      const names = Array.from({ length: topicCount }, (_, index) => PREFIX + index);
      return run(trial, server, names).finally(() => server.kill());
    },
  };
}

function run(trial: Trial, server: Server, names: readonly string[]): Promise<Figures> {
  return withClient(server, async ({ admin }) => {
    await admin.createTopics(names.map((name) => ({ name, partitions: PARTITIONS_PER_TOPIC })));
    await until("the topics to be listed", async () => (await admin.listTopics()).length >= names.length);
    const made = (await admin.describeTopics(names)).flatMap((topic) => topic.partitions);
    // This waits until they all serve.
    const partitions = await admin.listOffsets(made, "latest");
    await admin.setGroupOffsets(
      GROUP,
      partitions.map((it) => ({ ...it, offset: 1 })),
    );
    const isOurs = trial.setup.broker === "tailrace";
    const commands = isOurs ? ourCommands(server, names) : await kafkasCommands(server);
    await trial.settle();

    const [listMs, list] = await timeCommand(trial, commands.list);
    checkCount(list, PREFIX, names.length);
    const [describeMs, description] = await timeCommand(trial, commands.describe);
    checkCount(description, isOurs ? "\n9 " : "Partition: 9\t", names.length);
    const [lagMs, lag] = await timeCommand(trial, commands.lag);
    checkCount(lag, PREFIX, partitions.length);
    const [resetMs] = await timeCommand(trial, commands.reset);
    const moved = (await admin.groupOffsets(GROUP)).filter(({ offset }) => offset === 0);
    if (moved.length !== partitions.length) throw new Error(`Only ${moved.length} offsets were reset.`);
    const [deleteMs] = await timeCommand(trial, commands.delete);
    checkCount((await timeCommand(trial, ourCommands(server, names).list))[1], PREFIX, 0);
    return { listMs, describeMs, lagMs, resetMs, deleteMs };
  });
}

function ourCommands({ bootstrap }: Server, names: readonly string[]): Commands {
  const command = (...args: string[]): string[] => tailraceCommand(...args, "-b", bootstrap);
  return {
    list: command("topics", "list"),
    describe: command("topics", "describe"),
    lag: command("groups", "describe", GROUP),
    reset: command("groups", "reset", GROUP, "--to-earliest", "--execute"),
    delete: command("topics", "delete", ...names),
  };
}

async function kafkasCommands({ bootstrap }: Server): Promise<Commands> {
  const topics = (...args: string[]): Promise<string[]> =>
    toolCommand("TopicCommand", ["--bootstrap-server", bootstrap, "--exclude-internal", ...args]);
  const group = (...args: string[]): Promise<string[]> =>
    toolCommand("consumer.group.ConsumerGroupCommand", ["--bootstrap-server", bootstrap, "--group", GROUP, ...args]);
  return {
    list: await topics("--list"),
    describe: await topics("--describe"),
    lag: await group("--describe"),
    reset: await group("--reset-offsets", "--all-topics", "--to-earliest", "--execute"),
    delete: await toolCommand("TopicCommand", ["--bootstrap-server", bootstrap, "--delete", "--topic", `${PREFIX}.*`]),
  };
}
