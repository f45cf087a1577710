// What the `log` commands share: a disk that cannot write, and output that is safe for a terminal.
import { openSync } from "node:fs";
import type { Disk } from "../base/disk.ts";
import { messageOf, StartError, systemCode } from "../base/errors.ts";
import { realDisk } from "../host/disk.ts";
import { InspectionError } from "../log/inspection/finding.ts";
import type { BadRange } from "../log/damage/survey.ts";
import { FAILED } from "./log-commands.ts";
import { printable } from "./text.ts";

/** It also works for a user who may only read the files, and on a read-only mount. */
export const readingDisk: Disk = { ...realDisk, open: (path) => openSync(path, "r") };

export function describeRange({ fromPosition, toPosition, fromOffset, nextOffset }: BadRange): string {
  const bytes = toPosition > fromPosition ? `bytes ${fromPosition} to ${toPosition - 1}` : `byte ${fromPosition}`;
  if (nextOffset === Infinity) return `${bytes}, offsets from ${fromOffset}`;
  if (nextOffset - fromOffset === 1) return `${bytes}, offset ${fromOffset}`;
  return nextOffset > fromOffset ? `${bytes}, offsets ${fromOffset} to ${nextOffset - 1}` : bytes;
}

/** Returns the command's exit status. A failure that is no bug of ours gets one plain sentence. */
export async function runCommand(command: () => Promise<number>): Promise<number> {
  // A failed write is reported to its own callback.
  process.stdout.on("error", () => {});
  try {
    return await command();
  } catch (error) {
    const isPlain =
      error instanceof InspectionError || error instanceof StartError || /^E[A-Z]+$/.test(systemCode(error) ?? "");
    process.stderr.write(`${isPlain ? printable(messageOf(error)) : String((error as Error).stack)}\n`);
    return FAILED;
  }
}

export function say(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}
