#!/usr/bin/env node
import { Command } from "commander";
import { createRequire } from "node:module";

const CLIENT_ONLY = [
  "topics",
  "produce",
  "consume",
  "groups",
  "configs",
  "users",
  "acls",
  "quotas",
  "log-dirs",
  "perf",
];

const load = createRequire(import.meta.url);
const { version, description } = load("tailrace/package.json") as Record<string, string>;
const program = new Command("tailrace").description(description!).version(version!);

// The server and the client are a bundle each, and reading one is a good part of a command's start.
const name = process.argv[2] ?? "";
if (!CLIENT_ONLY.includes(name))
  (load("#server-commands") as typeof import("./server-commands.ts")).addServerCommands(program);
if (name !== "start") (load("#client-commands") as typeof import("./client/commands.ts")).addClientCommands(program);
if (name !== "start" && !CLIENT_ONLY.includes(name))
  (load("#doctor") as typeof import("./doctor/command.ts")).addDoctorCommand(program);

void program.parseAsync();
