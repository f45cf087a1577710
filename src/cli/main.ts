#!/usr/bin/env node
import { Command, InvalidArgumentError } from "commander";
import { createRequire } from "node:module";
import { StartError } from "../base/errors.ts";
import { BROKER_TABLE } from "../config/broker-settings.ts";
import { PORT } from "../config/listener-syntax.ts";
import type { ValueType } from "../config/value-types.ts";
import { addClusterCommands } from "./cluster-commands.ts";
import { addLogCommands } from "./log-commands.ts";
import { settingsHelp } from "./settings-help.ts";
import type { StartOptions } from "./start.ts";

function parsedAs<T>(type: ValueType<T>): (text: string) => T {
  return (text) => {
    const value = type.parse(text);
    if (value === undefined) throw new InvalidArgumentError(`It must be ${type.expected}.`);
    return value;
  };
}

function addOverride(text: string, earlier: Record<string, string> | undefined): Record<string, string> {
  const equals = text.indexOf("=");
  if (equals < 1) throw new InvalidArgumentError("It must be key=value.");
  return { ...earlier, [text.slice(0, equals).trim()]: text.slice(equals + 1) };
}

/** Repeats are ignored: under `npm start`, one Ctrl-C arrives twice. */
function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGTERM", "SIGINT"]) process.on(name, () => controller.abort(name));
  return controller.signal;
}

const load = createRequire(import.meta.url);
const { version, description } = load("tailrace/package.json") as Record<string, string>;
const program = new Command("tailrace").description(description!).version(version!);
const httpPort = BROKER_TABLE["http.port"];

program
  .command("start")
  .description("Run a broker until SIGTERM or Ctrl-C")
  .option("--config <file>", "a properties file, such as Kafka's server.properties")
  .option("--override <key=value>", "a setting; may be repeated", addOverride)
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
    try {
      process.exitCode = await start(options, stopRequested);
    } catch (error) {
      if (!(error instanceof StartError)) throw error;
      process.stderr.write(`${error.message}\n`);
      process.exitCode = 1;
    }
  });

addLogCommands(program);
const cluster = addClusterCommands(program);
// The client and its commands are a bundle of their own, which a broker does not even read.
if (process.argv[2] !== "start")
  (load("#commands") as typeof import("./client/commands.ts")).addClientCommands(program, cluster);

void program.parseAsync();
