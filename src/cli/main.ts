#!/usr/bin/env node
import { Command } from "commander";
import { createRequire } from "node:module";

type Bundle = (program: Command) => void;

const load = createRequire(import.meta.url);
const { version, description } = load("tailrace/package.json") as Record<string, string>;
const program = new Command("tailrace").description(description!).version(version!);

const broker: Bundle = (to) => (load("#broker") as typeof import("./start-command.ts")).addStartCommand(to);
const server: Bundle = (to) =>
  (load("#server-commands") as typeof import("./server-commands.ts")).addServerCommands(to);
const client: Bundle = (to) =>
  (load("#client-commands") as typeof import("./client/commands.ts")).addClientCommands(to);
const doctor: Bundle = (to) => (load("#doctor") as typeof import("./doctor/command.ts")).addDoctorCommand(to);

const CLIENT_COMMANDS = "topics produce consume groups configs users acls quotas log-dirs perf".split(" ");

/** Reading a bundle is a good part of a command's start. */
function bundlesFor(name = ""): Bundle[] {
  if (name === "start") return [broker];
  if (CLIENT_COMMANDS.includes(name)) return [client];
  if (name === "log" || name === "import") return [server];
  if (name === "cluster") return [server, client];
  return name === "doctor" ? [doctor] : [broker, server, client, doctor];
}

for (const addCommands of bundlesFor(process.argv[2])) addCommands(program);
void program.parseAsync();
