#!/usr/bin/env node
import { Command } from "commander";
import { createRequire } from "node:module";
import { BROKER_TABLE } from "../config/broker-settings.ts";
import { PORT } from "../config/listener-syntax.ts";
import { addClusterCommands } from "./cluster-commands.ts";
import { addLogCommands } from "./log-commands.ts";
import { exitWith, parsedAs, stopSignal, withSettings } from "./server-options.ts";
import { settingsHelp } from "./settings-help.ts";
import type { StartOptions } from "./start.ts";

const load = createRequire(import.meta.url);
const { version, description } = load("tailrace/package.json") as Record<string, string>;
const program = new Command("tailrace").description(description!).version(version!);
const httpPort = BROKER_TABLE["http.port"];

withSettings(program.command("start"))
  .description("Run a broker until SIGTERM or Ctrl-C")
  .option("--port <port>", "the port for Kafka clients; 0 picks a free one (default: 9092)", parsedAs(PORT))
  .option("--data-dir <path>", `where the data is kept (default: ${BROKER_TABLE["log.dirs"].defaultText})`)
  .option(
    "--http-port <port>",
    `the port of /healthz and /readyz; 0 picks a free one, -1 none (default: ${httpPort.defaultText})`,
    parsedAs(httpPort.type),
  )
  .addHelpText("after", ({ command }) => settingsHelp(command.createHelp(), process.stdout.columns || 80))
  .action(async (options: StartOptions) => {
    // Signals are caught before the broker's code loads, which is a good part of the start.
    const stopRequested = stopSignal();
    const { start } = await import("./start.ts");
    await exitWith(start(options, stopRequested));
  });

addLogCommands(program);
const cluster = addClusterCommands(program);
// The client and its commands are a bundle of their own, which a broker does not even read.
if (process.argv[2] !== "start")
  (load("#commands") as typeof import("./client/commands.ts")).addClientCommands(program, cluster);

void program.parseAsync();
