import { type Command, InvalidArgumentError, Option } from "commander";
import type { DumpFlags } from "./log-dump.ts";
import type { VerifyFlags } from "./log-verify.ts";

/** The exit status when a command could not do its work. 1 means damage. */
export const FAILED = 2;

function parseOffset(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("It must be a whole number, 0 or more.");
  return Number(text);
}

/** Their code loads only when one of them runs. */
export function addLogCommands(program: Command): void {
  const log = program
    .command("log")
    .description("Print, check or repair the files of a data directory")
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : FAILED));
  const statuses = "\nExit status: 0 if all is sound, 1 if there is damage, 2 if the command failed.";

  log
    .command("dump")
    .description("Print the batches of segments, or the entries of indexes")
    .argument("<paths...>", "a .log, .index, .timeindex or .txnindex file, or a partition's directory")
    .option("--records", "print each record too, with its key, value and headers")
    .option("--from <offset>", "start at this offset", parseOffset)
    .option("--json", "print one JSON object a line")
    .addHelpText("after", statuses)
    .action(async (paths: string[], flags: DumpFlags) => {
      process.exitCode = await (await import("./log-dump.ts")).dumpLogs(paths, flags);
    });

  log
    .command("verify")
    .description("Check every batch and index, and name what is damaged")
    .argument("<directory>", "a data directory, or a partition's directory")
    .option("--repair", "set damaged bytes aside and keep the rest; the broker must be stopped")
    .addOption(
      new Option("--remote <url>", "check the uploaded segments instead, at this remote.log.storage.url").conflicts(
        "repair",
      ),
    )
    .addHelpText("after", statuses)
    .action(async (path: string, flags: VerifyFlags) => {
      process.exitCode = await (await import("./log-verify.ts")).verifyLogs(path, flags);
    });
}
