// The entry point of the bundle that holds the broker.
import type { Command } from "commander";
import { BROKER_TABLE } from "../config/broker-settings.ts";
import { PORT } from "../config/listener-syntax.ts";
import type { StartOptions } from "./config-sources.ts";
import { exitWith, parsedAs, stopSignal, withSettings } from "./server-options.ts";
import { settingsHelp } from "./settings-help.ts";

export function addStartCommand(program: Command): void {
  const httpPort = BROKER_TABLE["http.port"];

  withSettings(program.command("start"))
    .description("Run a broker until SIGTERM or Ctrl-C")
    .option("--port <port>", "the port for Kafka clients; 0 picks a free one (default: 9092)", parsedAs(PORT))
    .option("--data-dir <path>", `where the data is kept (default: ${BROKER_TABLE["log.dirs"].defaultText})`)
    .option(
      "--http-port <port>",
      `the port of the console, metrics and health checks; 0 picks a free one, -1 none (default: ${httpPort.defaultText})`,
      parsedAs(httpPort.type),
    )
    .addHelpText("after", ({ command }) => settingsHelp(command.createHelp(), process.stdout.columns || 80))
    .action(async (options: StartOptions) => {
      // Signals are caught before the broker's code loads, which is a good part of the start.
      const stopRequested = stopSignal();
      const { start } = await import("./start.ts");
      await exitWith(start(options, stopRequested));
    });
}
