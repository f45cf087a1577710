// The entry point of the bundle that holds the commands on the client.
import type { Command } from "commander";
import { addAclsCommands } from "./acls.ts";
import { addClusterClientCommands } from "./cluster.ts";
import { addConfigsCommands } from "./configs.ts";
import { addConsumeCommand } from "./consume.ts";
import { addGroupsCommands } from "./groups.ts";
import { addLogDirsCommands } from "./log-dirs.ts";
import { addPerfCommands } from "./perf.ts";
import { addProduceCommand } from "./produce.ts";
import { addQuotasCommands } from "./quotas.ts";
import { addTopicsCommands } from "./topics.ts";
import { addUsersCommands } from "./users.ts";

export function addClientCommands(program: Command): void {
  addTopicsCommands(program);
  addProduceCommand(program);
  addConsumeCommand(program);
  addGroupsCommands(program);
  addConfigsCommands(program);
  addAclsCommands(program);
  addUsersCommands(program);
  addQuotasCommands(program);
  addLogDirsCommands(program);
  addPerfCommands(program);
  // The group comes with the server's commands, where those are loaded.
  const cluster = program.commands.find((it) => it.name() === "cluster");
  if (cluster !== undefined) addClusterClientCommands(cluster);
}
