// The entry point of the bundle that holds the commands which tend data directories and clusters.
import type { Command } from "commander";
import { addClusterCommands } from "./cluster-commands.ts";
import type { ImportFlags } from "./import.ts";
import { addLogCommands } from "./log-commands.ts";
import { exitWith, withSettings } from "./server-options.ts";

export function addServerCommands(program: Command): void {
  withSettings(program.command("import"))
    .description("Make a data directory from the directories of a stopped Kafka")
    .argument("<kafka-dirs...>", "all of Kafka's log.dirs, and its metadata.log.dir; of several brokers too")
    .requiredOption("--data-dir <path>", "the data directory to make")
    .option("--dry-run", "only say what would be carried over, and what would not")
    .option("--partial", "go on though some records are missing or damaged")
    .action(async (paths: string[], flags: ImportFlags) => {
      await exitWith((await import("./import.ts")).importKafka(paths, flags));
    });

  addLogCommands(program);
  addClusterCommands(program);
}
