import type { Command } from "commander";
import type { ConfigEdits, ConfigEntry, ConfigResource } from "../../client/admin/configs.ts";
import { TOPIC_SETTINGS } from "../../config/topic-settings.ts";
import { nodeId, type Pair, pair, repeated } from "./arguments.ts";
import { command, group } from "./command.ts";
import { table } from "./format.ts";
import type { Session } from "./session.ts";
import { CommandError, misuse } from "./status.ts";

interface ResourceFlags {
  readonly topic?: string;
  readonly broker?: number;
  readonly cluster?: boolean;
  readonly group?: string;
}

export interface EditFlags {
  readonly set?: Pair[];
  readonly unset?: string[];
}

export function addConfigsCommands(program: Command): void {
  const configs = group(program, "configs", "Show and change the settings of topics, brokers and groups");
  addResourceFlags(command(configs, "describe [name...]", "Show the settings that are set, or those named", describe)) //
    .option("--all", "include those at their defaults");
  addEditFlags(addResourceFlags(command(configs, "alter", "Change settings, all or none", alter)));
}

function addResourceFlags(declared: Command): Command {
  return declared
    .option("--topic <name>", "of this topic")
    .option("--broker <id>", "of this broker", nodeId)
    .option("--cluster", "the defaults of all brokers")
    .option("--group <id>", "of this consumer group");
}

export function addEditFlags(declared: Command): Command {
  return declared
    .option("--set <name=value>", "give a setting a value; may be repeated", repeated(pair))
    .option("--unset <name>", "return a setting to its default; may be repeated", repeated(String));
}

export function editsOf({ set = [], unset = [] }: EditFlags): ConfigEdits | undefined {
  return set.length + unset.length === 0 ? undefined : { set: Object.fromEntries(set), unset };
}

function resourceOf({ topic, broker, cluster, group }: ResourceFlags): ConfigResource {
  const given: ConfigResource[] = [];
  if (topic !== undefined) given.push({ type: "topic", name: topic });
  if (broker !== undefined) given.push({ type: "broker", nodeId: broker });
  if (cluster) given.push({ type: "cluster" });
  if (group !== undefined) given.push({ type: "group", name: group });
  if (given.length !== 1) throw misuse("Give exactly one of --topic, --broker, --cluster and --group.");
  return given[0]!;
}

function refuseUnknown(entries: readonly ConfigEntry[], names: readonly string[]): void {
  const unknown = names.find((name) => !entries.some((entry) => entry.name === name));
  if (unknown === undefined) return;
  throw new CommandError(`There is no setting ${unknown} here; \`tailrace configs describe --all\` lists them.`);
}

/** A broker's reply has no room for a warning. The names are a topic's, or those of the brokers' defaults for them. */
export function noteIdleSettings(session: Session, names: readonly string[]): void {
  const idle = [...TOPIC_SETTINGS].flatMap(([name, { effect, broker }]) => (effect === "none" ? [name, broker] : []));
  for (const name of names) if (idle.includes(name)) session.note(`Tailrace stores ${name}, but does not act on it.`);
}

/** A broker takes the unsetting of any name for done, a misspelt one too. The cluster lists only what is set. */
export async function applyEdits(session: Session, resource: ConfigResource, edits: ConfigEdits): Promise<void> {
  if (edits.unset?.length && resource.type !== "cluster") {
    refuseUnknown((await session.admin.describeConfigs([resource], session))[0]!, edits.unset);
  }
  await session.admin.alterConfigs([{ ...resource, ...edits }], session);
  noteIdleSettings(session, Object.keys(edits.set ?? {}));
}

async function describe(session: Session, names: string[], flags: ResourceFlags & { all?: boolean }): Promise<void> {
  const [entries] = await session.admin.describeConfigs([resourceOf(flags)], session);
  refuseUnknown(entries!, names);
  const rows = entries!.filter(({ name, source }) =>
    names.length > 0 ? names.includes(name) : flags.all || source !== "default",
  );
  if (rows.length === 0) session.note("Every setting has its default; --all lists them.");
  await session.print(rows, () =>
    table(rows, {
      SETTING: (it) => it.name,
      VALUE: (it) => (it.isSensitive ? "(hidden)" : it.value),
      SOURCE: (it) => it.source,
    }),
  );
}

async function alter(session: Session, flags: ResourceFlags & EditFlags): Promise<void> {
  const resource = resourceOf(flags);
  const edits = editsOf(flags);
  if (edits === undefined) throw misuse("Say what to change: --set name=value, or --unset name.");
  await applyEdits(session, resource, edits);
  // Values are not repeated, as one may be a password.
  const [set, unset] = [Object.keys(edits.set ?? {}), edits.unset ?? []];
  await session.print({ ...resource, set, unset }, () => [
    ...set.map((name) => `Set ${name}.`),
    ...unset.map((name) => `Unset ${name}.`),
  ]);
}
