import type { Command } from "commander";
import { nodeId, partitionList, repeated } from "./arguments.ts";
import { command, group } from "./command.ts";
import { plural, size, sumOf, table } from "./format.ts";
import { partitionsOf } from "./partitions.ts";
import type { Session } from "./session.ts";
import { CommandError } from "./status.ts";

export function addLogDirsCommands(program: Command): void {
  const logDirs = group(program, "log-dirs", "Show the brokers' data directories, and move replicas between them");
  command(logDirs, "describe", "Show each directory's size and free space (the default)", describe, { isDefault: true })
    .option("--broker <id>", "only this broker's; may be repeated", repeated(nodeId))
    .option("--topic <name>", "list this topic's replicas; may be repeated", repeated(String))
    .option("--replicas", "list every replica");
  command(logDirs, "move <topic>", "Start moving a broker's replicas to another of its directories", move)
    .requiredOption("--broker <id>", "the broker", nodeId)
    .requiredOption("--to <path>", "the directory, as `log-dirs` shows it")
    .option("--partition <0,1>", "default: all that the broker has", partitionList);
}

interface DescribeFlags {
  readonly broker?: number[];
  readonly topic?: string[];
  readonly replicas?: boolean;
}

async function describe(session: Session, { broker, topic, replicas }: DescribeFlags): Promise<void> {
  const partitions = topic && (await Promise.all(topic.map((name) => partitionsOf(session, name)))).flat();
  const dirs = await session.admin.describeLogDirs({ nodeIds: broker, partitions, signal: session.signal });
  const held = dirs.flatMap((dir) => dir.replicas.map((replica) => ({ ...replica, dir })));
  const isTiered = held.some(({ remoteBytes }) => remoteBytes !== null);
  await session.print(dirs, () =>
    topic || replicas
      ? table(held, {
          BROKER: (it) => it.dir.nodeId,
          DIRECTORY: (it) => it.dir.path,
          TOPIC: (it) => it.topic,
          PARTITION: (it) => it.partition,
          SIZE: (it) => size(it.sizeBytes),
          ...(isTiered && { REMOTE: (it) => (it.remoteBytes === null ? null : size(it.remoteBytes)) }),
          STATE: (it) => (it.isFuture ? `arriving, ${plural(it.offsetLag, "offset")} behind` : "current"),
        })
      : table(dirs, {
          BROKER: (it) => it.nodeId,
          DIRECTORY: (it) => it.path,
          STATE: (it) => (it.isOnline ? "online" : "offline"),
          REPLICAS: (it) => it.replicas.length,
          SIZE: (it) => size(sumOf(it.replicas, ({ sizeBytes }) => sizeBytes)),
          ...(isTiered && { REMOTE: (it) => size(sumOf(it.replicas, ({ remoteBytes }) => remoteBytes ?? 0)) }),
          FREE: (it) => (it.usableBytes === null ? null : size(it.usableBytes)),
          DISK: (it) => (it.totalBytes === null ? null : size(it.totalBytes)),
        }),
  );
}

interface MoveFlags {
  readonly broker: number;
  readonly to: string;
  readonly partition?: number[];
}

async function move(session: Session, topic: string, { broker, to, partition }: MoveFlags): Promise<void> {
  const all = (await session.admin.describeTopics([topic], session))[0]!.partitions;
  const held = all.filter(({ replicas }) => replicas.includes(broker)).map((it) => it.partition);
  const partitions = await partitionsOf(session, topic, partition ?? held);
  const stray = partitions.find((it) => !held.includes(it.partition));
  if (stray !== undefined || held.length === 0) {
    const what = stray === undefined ? topic : `${topic}:${stray.partition}`;
    throw new CommandError(`Broker ${broker} has no replica of ${what}; \`tailrace topics describe\` shows who has.`);
  }
  await session.admin.moveToLogDir(broker, to, partitions, session);
  await session.print({ nodeId: broker, path: to, partitions }, () => [
    `Moving ${plural(partitions.length, "replica")} to ${to}; \`tailrace log-dirs --topic ${topic}\` shows how far.`,
  ]);
}
