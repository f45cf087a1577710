import type { Command } from "commander";
import { command, group } from "./command.ts";
import { grouped, plural, sumOf, table } from "./format.ts";
import { addResetCommand } from "./groups-reset.ts";
import type { Session } from "./session.ts";

export function addGroupsCommands(program: Command): void {
  const groups = group(program, "groups", "List, describe, reset and delete consumer groups");
  command(groups, "list", "List the groups", list);
  command(groups, "describe <group>", "Show a group's members, offsets and lag", describe);
  addResetCommand(groups);
  command(groups, "delete <group...>", "Delete groups that have no members, with their offsets", remove);
}

async function list(session: Session): Promise<void> {
  const rows = await session.admin.listGroups(session);
  await session.print(rows, () =>
    table(rows, { GROUP: (it) => it.group, TYPE: (it) => it.type, STATE: (it) => it.state }),
  );
}

async function describe(session: Session, name: string): Promise<void> {
  const [found, offsets] = await Promise.all([
    session.admin.describeGroup(name, session),
    session.admin.groupLag(name, session),
  ]);
  const { type, state, members } = found;
  const lag = sumOf(offsets, (it) => it.lag);
  const memberTable = table(members, {
    MEMBER: (it) => it.memberId,
    CLIENT: (it) => it.clientId,
    HOST: (it) => it.host,
    INSTANCE: (it) => it.instanceId,
    PARTITIONS: (it) => it.assignment.length,
  });
  const offsetTable = table(offsets, {
    TOPIC: (it) => it.topic,
    PARTITION: (it) => it.partition,
    COMMITTED: (it) => it.offset,
    END: (it) => it.endOffset,
    LAG: (it) => it.lag,
    MEMBER: (it) => it.memberId,
  });
  await session.print({ ...found, lag, offsets }, () => [
    `Group ${name} (${type}): ${state}, ${plural(members.length, "member")}, lag ${grouped(lag)}`,
    ...(members.length === 0 ? [] : ["", ...memberTable]),
    ...(offsets.length === 0 ? [] : ["", ...offsetTable]),
  ]);
}

function remove(session: Session, names: string[]): Promise<number> {
  return session.each(names, async (name) => {
    await session.admin.deleteGroup(name, session);
    return [{ group: name, deleted: true }, `Deleted group ${name}.`];
  });
}
