import type { Help } from "commander";
import { BROKER_SETTINGS } from "../config/broker-settings.ts";
import { documentationOf } from "../config/setting.ts";

const INDENT = "      ";

/** The broker's settings, for the end of `tailrace start --help`. */
export function settingsHelp(help: Help, columns: number): string {
  const entries = [...BROKER_SETTINGS].map(([name, row]) => {
    const text = help.boxWrap(documentationOf(row), columns - INDENT.length);
    return `  ${name}=${row.defaultText ?? ""}\n${text.replaceAll(/^/gm, INDENT)}`;
  });
  return `
Settings have Kafka's names. The file is overruled by TAILRACE_* variables
(TAILRACE_NUM_PARTITIONS=3), those by --override, and that by the other flags.

Settings and their defaults:
${entries.join("\n")}`;
}
