// The entry point of the bundle that holds `tailrace doctor`.
import type { Command } from "commander";
import { join } from "node:path";
import { messageOf, StartError } from "../../base/errors.ts";
import { loadConfig } from "../../config/load.ts";
import type { StaticConfig } from "../../config/static-config.ts";
import { realDisk } from "../../host/disk.ts";
import { command } from "../client/command.ts";
import { plural, size, table } from "../client/format.ts";
import type { CommonFlags, Session } from "../client/session.ts";
import { CommandError, Status } from "../client/status.ts";
import { sourcesOf } from "../config-sources.ts";
import { type SettingOptions, withSettings } from "../server-options.ts";
import { advertisedAddresses } from "./addresses.ts";
import { locate } from "./data-directory.ts";
import { type DiskSpeed, judgeDisk, measureDisk } from "./disk-speed.ts";
import { type Finding, linesOf, shellWord } from "./finding.ts";
import { descriptors, dirtyPages, socketBuffers, swappiness } from "./kernel.ts";
import { mountOf, realMachine as machine } from "./machine.ts";
import { type CachedTopic, cachedTopics } from "./page-cache.ts";
import { fileSystem, freeSpace, readAhead } from "./storage.ts";
import { zeroCopy } from "./zero-copy.ts";

interface Flags extends CommonFlags, SettingOptions {
  readonly dataDir?: string;
  readonly disk?: boolean;
}

export function addDoctorCommand(program: Command): void {
  withSettings(command(program, "doctor", "Check this machine for a broker, and say how to fix what is amiss", examine))
    .option("--data-dir <path>", "the broker's data directory (default: that of `tailrace start`)")
    .option("--disk", "measure the disk too, with a temporary file, for about three seconds")
    .addHelpText(
      "after",
      "\nWith --bootstrap-server or --command-config, it also checks every address that the cluster advertises." +
        "\nExit status: 0 if there is at most advice, 3 if there is a problem.",
    );
}

async function examine(session: Session, flags: Flags): Promise<number> {
  const config = configOf(flags);
  const settings = config.broker;
  const places = config.dataDirs.map((path) => ({ path, ...locate(path) }));
  const home = places[0]!.folder;
  const [brokerPid] = home === undefined ? [] : machine.holdersOf(join(home, ".lock"));
  const findings: Finding[] = [
    descriptors(machine, settings, brokerPid),
    swappiness(machine),
    ...dirtyPages(machine),
    ...socketBuffers(machine, settings),
    zeroCopy(config),
  ];
  const disks: (DiskSpeed & { path: string })[] = [];
  for (const { path, folder, findings: obstacles } of places) {
    findings.push(...obstacles);
    if (folder === undefined) continue;
    const [mount, space] = [mountOf(machine, folder), realDisk.space(folder)];
    findings.push(
      ...fileSystem(path, mount),
      readAhead(machine, mount),
      freeSpace(path, space, settings["log.min.free.bytes"]),
    );
    if (!flags.disk) continue;
    try {
      disks.push({ path, ...measureDisk(folder, space.freeBytes) });
      findings.push(...judgeDisk(path, disks.at(-1)!));
    } catch (error) {
      const why = "A broker that runs as this user cannot write there either.";
      const found = `The disk of ${path} cannot be written (${messageOf(error)}).`;
      findings.push({ check: "disk-writes", level: "problem", found, why, fix: [`ls -ld ${shellWord(folder)}`] });
    }
  }
  if (flags.bootstrapServer !== undefined || flags.commandConfig !== undefined)
    findings.push(...(await advertisedAddresses(session)));
  const topics = cachedTopics(config.dataDirs);
  const count = (level: Finding["level"]): number => findings.filter((finding) => finding.level === level).length;
  await session.print({ findings, topics, disks }, () => [
    ...findings.flatMap(linesOf),
    "",
    ...cacheLines(topics, config.dataDirs),
    "",
    `${plural(count("problem"), "problem")}, and ${plural(count("advice"), "piece")} of advice. Nothing was changed.`,
  ]);
  return count("problem") > 0 ? Status.UNHEALTHY : Status.OK;
}

function configOf(flags: Flags): StaticConfig {
  try {
    return loadConfig(sourcesOf(flags));
  } catch (error) {
    throw error instanceof StartError ? new CommandError(error.message) : error;
  }
}

function cacheLines(topics: readonly CachedTopic[], dataDirs: readonly string[]): string[] {
  if (topics.length === 0) return [`No topic has files that this user can see in ${dataDirs.join(" or ")}.`];
  return [
    ...table(topics, {
      TOPIC: ({ topic }) => topic,
      SIZE: ({ sizeBytes }) => size(sizeBytes),
      "IN PAGE CACHE": ({ sizeBytes, cachedBytes }) =>
        cachedBytes === null || sizeBytes === 0
          ? null
          : `${size(cachedBytes)} (${Math.round((100 * cachedBytes) / sizeBytes)}%)`,
    }),
    "Consumers read from memory as long as they stay within the cached part, which is usually the newest.",
  ];
}
