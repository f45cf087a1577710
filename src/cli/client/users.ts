import { type Command, Option } from "commander";
import type { PasswordOptions, UserOptions } from "../../client/admin/users.ts";
import { MAX_ITERATIONS, MIN_ITERATIONS, SCRAM_MECHANISMS } from "../../security/sasl/mechanisms.ts";
import { integer } from "./arguments.ts";
import { command, group } from "./command.ts";
import { table } from "./format.ts";
import { readPassword } from "./password.ts";
import type { Session } from "./session.ts";

export function addUsersCommands(program: Command): void {
  const users = group(program, "users", "List, create and delete SCRAM users, and change their passwords");
  const mechanism = new Option("--mechanism <name>", "only for this one (default: both)").choices(SCRAM_MECHANISMS);
  command(users, "list [name...]", "List the users, or those named", list);
  command(
    users,
    "set <name>",
    "Create a user or change its password, which is asked for or read from standard input",
    set,
  )
    .addOption(mechanism)
    .option(
      "--iterations <count>",
      `of the key derivation (default: ${MIN_ITERATIONS})`,
      integer(MIN_ITERATIONS, MAX_ITERATIONS),
    );
  command(users, "delete <name...>", "Delete users", remove).addOption(mechanism);
}

async function list(session: Session, names: string[]): Promise<void> {
  const users = await session.admin.describeUsers(names.length > 0 ? names : undefined, session);
  const rows = users.flatMap(({ name, credentials }) => credentials.map((credential) => ({ name, ...credential })));
  await session.print(users, () =>
    table(rows, { USER: (it) => it.name, MECHANISM: (it) => it.mechanism, ITERATIONS: (it) => it.iterations }),
  );
}

async function set(session: Session, name: string, { mechanism, iterations }: PasswordOptions): Promise<void> {
  const password = await readPassword(`Password for ${name}: `, session.signal);
  await session.admin.setPassword(name, password, { mechanism, iterations, signal: session.signal });
  const mechanisms = mechanism ? [mechanism] : SCRAM_MECHANISMS;
  await session.print({ name, mechanisms }, () => [`Set the password of ${name} for ${mechanisms.join(" and ")}.`]);
}

function remove(session: Session, names: string[], { mechanism }: UserOptions): Promise<number> {
  return session.each(names, async (name) => {
    await session.admin.deleteUser(name, { mechanism, signal: session.signal });
    return [{ name }, mechanism ? `Deleted the ${mechanism} password of ${name}.` : `Deleted user ${name}.`];
  });
}
