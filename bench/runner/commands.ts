// Times whole commands, as a shell would run them.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { REPO_ROOT, run } from "../../test/support/child.ts";
import type { Trial } from "./trial.ts";

export function tailraceCommand(...args: readonly string[]): string[] {
  return [process.execPath, join(REPO_ROOT, "dist", "cli.cjs"), ...args];
}

/** From the spawn to the exit. Standard input and output are files, so that the runner takes no part. */
export async function timeCommand(
  trial: Trial,
  command: readonly string[],
  inputFile = "/dev/null",
): Promise<[elapsedMs: number, output: Buffer]> {
  const outputFile = join(trial.servers.directory, "output");
  const env = { ...process.env, INPUT: inputFile, OUTPUT: outputFile };
  const startMs = performance.now();
  await run("sh", ["-c", 'exec "$@" <"$INPUT" >"$OUTPUT"', "sh", ...command], { env });
  const elapsedMs = performance.now() - startMs;
  trial.loadedSeconds += elapsedMs / 1000;
  const output = readFileSync(outputFile);
  rmSync(outputFile);
  return [elapsedMs, output];
}

/** Throws unless the output has that text so many times. */
export function checkCount(output: Buffer, text: string, expected: number): void {
  const needle = Buffer.from(text);
  let count = 0;
  for (let at = output.indexOf(needle); at >= 0; at = output.indexOf(needle, at + needle.length)) count++;
  if (count === expected) return;
  throw new Error(
    `${JSON.stringify(text)} was printed ${count} times, not ${expected}:\n${output.toString("utf8", 0, 1000)}`,
  );
}
