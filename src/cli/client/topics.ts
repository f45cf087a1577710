import type { Command } from "commander";
import type { DeleteOptions } from "../../client.ts";
import { isRetriable } from "../../client/errors.ts";
import { integer, type Pair, pair, repeated } from "./arguments.ts";
import { command, group } from "./command.ts";
import { addEditFlags, applyEdits, type EditFlags, editsOf, noteIdleSettings } from "./configs.ts";
import { plural, sumOf, table } from "./format.ts";
import type { Session } from "./session.ts";
import { misuse } from "./status.ts";

export function addTopicsCommands(program: Command): void {
  const topics = group(program, "topics", "List, create, describe, alter and delete topics");
  command(topics, "list", "List the topics", list).option("--internal", "include the brokers' own topics");
  command(topics, "create <topic...>", "Create topics", create)
    .option("--partitions <count>", "default: the broker's", integer(1))
    .option("--replication-factor <count>", "default: the broker's", integer(1, 32_767))
    .option("--config <name=value>", "a setting, such as retention.ms=86400000; may be repeated", repeated(pair))
    .option("--if-not-exists", "leave a topic that exists as it is");
  command(topics, "describe [topic...]", "Show partitions, offsets and settings; of all topics by default", describe);
  addEditFlags(command(topics, "alter <topic>", "Add partitions, or change settings", alter)).option(
    "--partitions <count>",
    "the new total; keys then map to other partitions",
    integer(1),
  );
  command(topics, "delete <topic...>", "Delete topics and their records", remove).option(
    "--if-exists",
    "pass over a topic that does not exist",
  );
}

async function list(session: Session, flags: { internal?: boolean }): Promise<void> {
  const rows = (await session.admin.describeTopics(undefined, session))
    .filter(({ isInternal }) => flags.internal || !isInternal)
    .map(({ name, isInternal, partitions }) => ({
      name,
      isInternal,
      partitions: partitions.length,
      replicationFactor: partitions[0]?.replicas.length ?? 0,
    }));
  await session.print(rows, () =>
    table(rows, { TOPIC: (it) => it.name, PARTITIONS: (it) => it.partitions, REPLICAS: (it) => it.replicationFactor }),
  );
}

interface CreateFlags {
  readonly partitions?: number;
  readonly replicationFactor?: number;
  readonly config?: Pair[];
  readonly ifNotExists?: boolean;
}

function create(session: Session, names: string[], flags: CreateFlags): Promise<number> {
  const { partitions, replicationFactor, config = [], ifNotExists } = flags;
  noteIdleSettings(
    session,
    config.map(([name]) => name),
  );
  return session.each(names, async (name) => {
    const topic = { name, partitions, replicationFactor, configs: Object.fromEntries(config) };
    const [made] = await session.admin.createTopics([topic], { ifNotExists, signal: session.signal });
    if (made === undefined) return [{ name, created: false }, `Topic ${name} exists already.`];
    const shape = `${plural(made.partitions, "partition")} and ${plural(made.replicationFactor, "replica")} of each`;
    return [{ ...made, created: true }, `Created topic ${name}${made.partitions < 0 ? "" : `, with ${shape}`}.`];
  });
}

async function describe(session: Session, names: string[]): Promise<void> {
  const { admin } = session;
  const found = await admin.describeTopics(names.length === 0 ? undefined : names, session);
  const topics = found.filter(({ isInternal }) => names.length > 0 || !isInternal);
  const led = topics.flatMap(({ partitions }) => partitions.filter(({ leader }) => leader !== null));
  const [starts, ends, configs] = await Promise.all([
    admin.listOffsets(led, "earliest", session),
    admin.listOffsets(led, "latest", session),
    admin.describeConfigs(
      topics.map(({ name }) => ({ type: "topic", name })),
      session,
    ),
  ]);
  const ranges = new Map(led.map((it, at) => [it, { startOffset: starts[at]!.offset, endOffset: ends[at]!.offset }]));
  const described = topics.map((topic, at) => ({
    ...topic,
    configs: Object.fromEntries(configs[at]!.filter((it) => it.source === "topic").map((it) => [it.name, it.value])),
    partitions: topic.partitions.map((it) => ({ ...it, startOffset: null, endOffset: null, ...ranges.get(it) })),
  }));
  await session.print(described, () =>
    described.flatMap(({ name, id, configs, partitions }, at) => {
      const span = sumOf(partitions, ({ startOffset, endOffset }) => (endOffset ?? 0) - (startOffset ?? 0));
      return [
        ...(at === 0 ? [] : [""]),
        `Topic ${name}: ${plural(partitions.length, "partition")}, ${plural(span, "offset")}, id ${id}`,
        ...Object.entries(configs).map(([setting, value]) => `  ${setting}=${value ?? ""}`),
        ...table(partitions, {
          PARTITION: (it) => it.partition,
          LEADER: (it) => it.leader,
          REPLICAS: (it) => it.replicas,
          "IN-SYNC": (it) => it.isr,
          START: (it) => it.startOffset,
          END: (it) => it.endOffset,
        }),
      ];
    }),
  );
}

async function alter(session: Session, name: string, flags: EditFlags & { partitions?: number }): Promise<void> {
  const { admin, signal } = session;
  const { partitions } = flags;
  const edits = editsOf(flags);
  if (partitions === undefined && edits === undefined)
    throw misuse("Say what to change: --partitions, --set or --unset.");
  // Checked first, so that a refusal leaves the settings alone too.
  if (partitions && edits) await admin.growTopics([{ name, partitions }], { validateOnly: true, signal });
  if (edits) await applyEdits(session, { type: "topic", name }, edits);
  if (partitions) await admin.growTopics([{ name, partitions }], session);
  await session.print({ name, partitions, ...edits }, () => [`Altered topic ${name}.`]);
}

async function remove(session: Session, given: string[], { ifExists }: { ifExists?: boolean }): Promise<number> {
  const names = [...new Set(given)];
  const outcomes = new Map<string, "deleted" | Error>();
  const options: DeleteOptions = {
    ifExists,
    signal: session.signal,
    onDeleted: (name) => outcomes.set(name, "deleted"),
    onRefused: (name, error) => outcomes.set(name, error),
  };
  let unsettled = new Set<string>();
  try {
    await session.admin.deleteTopics(names, options);
  } catch (error) {
    if (outcomes.size === 0 && isRetriable(error)) throw error;
    unsettled = new Set(names.filter((name) => !outcomes.has(name)));
  }
  // What has happened is told first, since a name that is tried again alone may end the command.
  return session.each([...names.filter((name) => !unsettled.has(name)), ...unsettled], async (name) => {
    if (unsettled.has(name)) await session.admin.deleteTopics([name], options);
    const outcome = outcomes.get(name);
    if (outcome instanceof Error) throw outcome;
    const deleted = outcome === "deleted";
    return [{ name, deleted }, deleted ? `Deleted topic ${name}.` : `There is no topic ${name}.`];
  });
}
