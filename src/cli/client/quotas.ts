import { type Command, InvalidArgumentError } from "commander";
import type { QuotaEntity } from "../../client/admin/quotas.ts";
import { QuotaKey } from "../../protocol/quotas.ts";
import { bytesPerSecond, pair, repeated } from "./arguments.ts";
import { command, group } from "./command.ts";
import { table } from "./format.ts";
import type { Session } from "./session.ts";
import { misuse } from "./status.ts";

interface EntityFlags {
  readonly user?: string;
  readonly defaultUser?: boolean;
  readonly clientId?: string;
  readonly defaultClientId?: boolean;
  readonly ip?: string;
  readonly defaultIp?: boolean;
}

type Setting = [key: string, value: number];

/** Kafka has one more than Tailrace. */
const KEYS: readonly string[] = [...Object.values(QuotaKey), "controller_mutation_rate"];

export function addQuotasCommands(program: Command): void {
  const quotas = group(program, "quotas", "Show and change the quotas of users, client ids and addresses");
  addEntityFlags(command(quotas, "list", "Show all quotas, or those that name this entity", list));
  addEntityFlags(command(quotas, "alter", "Change an entity's quotas, all or none", alter))
    .option(
      "--set <name=value>",
      `set one of ${Object.values(QuotaKey).join(", ")}; may be repeated`,
      repeated(setting),
    )
    .option("--unset <name>", "remove a quota; may be repeated", repeated(knownKey));
}

function addEntityFlags(declared: Command): Command {
  return declared
    .option("--user <name>", "of this user")
    .option("--default-user", "of each user that has none of its own")
    .option("--client-id <id>", "of this client id")
    .option("--default-client-id", "of each client id that has none of its own")
    .option("--ip <address>", "of this address")
    .option("--default-ip", "of each address that has none of its own");
}

/** A broker takes the removal of any name for done, a misspelt one too. */
function knownKey(text: string): string {
  if (KEYS.includes(text)) return text;
  throw new InvalidArgumentError(`The name must be one of ${Object.values(QuotaKey).join(", ")}.`);
}

function setting(text: string): Setting {
  const [key, value] = pair(text);
  if (key === QuotaKey.PRODUCE || key === QuotaKey.FETCH) return [key, bytesPerSecond(value)];
  if (/^\d+(\.\d+)?$/.test(value)) return [knownKey(key), Number(value)];
  throw new InvalidArgumentError(`The value of ${knownKey(key)} must be a number.`);
}

function entityOf(flags: EntityFlags): QuotaEntity {
  const nameOf = (flag: string, name: string | undefined, isDefault = false): string | null | undefined => {
    if (isDefault && name !== undefined) throw misuse(`Give --${flag} or --default-${flag}, not both.`);
    return isDefault ? null : name;
  };
  return {
    user: nameOf("user", flags.user, flags.defaultUser),
    clientId: nameOf("client-id", flags.clientId, flags.defaultClientId),
    ip: nameOf("ip", flags.ip, flags.defaultIp),
  };
}

async function list(session: Session, flags: EntityFlags): Promise<void> {
  const quotas = await session.admin.describeQuotas(entityOf(flags), session);
  if (quotas.length === 0) session.note("No such quota is set.");
  const rows = quotas.flatMap(({ entity, values }) => Object.entries(values).map((it) => ({ ...entity, setting: it })));
  const shown = (name: string | null | undefined): string | null => (name === null ? "(default)" : (name ?? null));
  await session.print(quotas, () =>
    table(rows, {
      USER: (it) => shown(it.user),
      "CLIENT ID": (it) => shown(it.clientId),
      IP: (it) => shown(it.ip),
      QUOTA: (it) => it.setting[0],
      VALUE: (it) => it.setting[1],
    }),
  );
}

async function alter(session: Session, flags: EntityFlags & { set?: Setting[]; unset?: string[] }): Promise<void> {
  const { set = [], unset = [] } = flags;
  const entity = entityOf(flags);
  if (Object.values(entity).every((name) => name === undefined)) {
    throw misuse("Say whose quotas to change: --user, --client-id or --ip, or their --default-... forms.");
  }
  if (set.length + unset.length === 0) throw misuse("Say what to change: --set name=value, or --unset name.");
  const change = { entity, set: Object.fromEntries(set), unset };
  await session.admin.alterQuotas([change], session);
  if (set.length > 0 && flags.user?.startsWith("User:")) {
    session.note(`This is for the principal User:${flags.user}. Unlike an ACL, a quota names a user without "User:".`);
  }
  await session.print(change, () => [
    ...set.map(([key, value]) => `Set ${key} to ${value}.`),
    ...unset.map((key) => `Unset ${key}.`),
  ]);
}
