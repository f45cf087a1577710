import type { Command } from "commander";
import type { Acl, AclFilter } from "../../protocol/acls.ts";
import { type AclFlags, aclsOf, addAclFlags, filtersOf, refuseIdle } from "./acl-flags.ts";
import { command, group } from "./command.ts";
import { plural, table } from "./format.ts";
import type { Session } from "./session.ts";
import { CommandError, misuse } from "./status.ts";

export function addAclsCommands(program: Command): void {
  const acls = group(program, "acls", "Show and change who may do what");
  addAclFlags(command(acls, "list", "Show the ACLs that the options select, or all", list)) //
    .option("--match", "those that apply to the resource: by its name, a prefix or the wildcard");
  addAclFlags(command(acls, "add", "Allow or deny operations on resources to principals", add));
  addAclFlags(
    command(
      acls,
      "remove",
      "Remove the ACLs that the same options would add, or with --matching all that they select",
      remove,
    ),
  )
    .option("--matching", "take what is left out to mean any, as list does")
    .option("--dry-run", "only show what would be removed");
}

function show(session: Session, acls: readonly Acl[], heading?: string): Promise<void> {
  return session.print(acls, () => [
    ...(heading === undefined ? [] : [heading]),
    ...table(acls, {
      PRINCIPAL: (it) => it.principal,
      HOST: (it) => it.host,
      PERMISSION: (it) => it.permission,
      OPERATION: (it) => it.operation,
      RESOURCE: (it) => it.resourceType,
      PATTERN: (it) => it.patternType,
      NAME: (it) => it.resourceName,
    }),
  ]);
}

async function select(session: Session, filters: readonly AclFilter[]): Promise<Acl[]> {
  const found = await Promise.all(filters.map((filter) => session.admin.listAcls(filter, session)));
  return [...new Map(found.flat().map((acl) => [JSON.stringify(acl), acl])).values()];
}

async function list(session: Session, flags: AclFlags): Promise<void> {
  await show(session, await select(session, filtersOf(flags)));
}

async function add(session: Session, flags: AclFlags): Promise<void> {
  const wanted = aclsOf(flags);
  wanted.forEach(refuseIdle);
  const acls = await session.admin.createAcls(wanted, session);
  await show(session, acls, `Added ${plural(acls.length, "ACL")}:`);
}

async function remove(session: Session, flags: AclFlags & { matching?: boolean; dryRun?: boolean }): Promise<void> {
  const filters = flags.matching ? filtersOf(flags) : aclsOf(flags);
  if (filters.some(({ principal, resourceType }) => principal === undefined && resourceType === undefined)) {
    throw misuse("Name a principal or a resource.");
  }
  const acls = await (flags.dryRun ? select(session, filters) : session.admin.deleteAcls(filters, session));
  if (acls.length === 0) throw new CommandError("There is no such ACL; `tailrace acls list` shows those that exist.");
  await show(session, acls, `${flags.dryRun ? "Would remove" : "Removed"} ${plural(acls.length, "ACL")}:`);
}
