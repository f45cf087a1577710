// The built command, pointed at a test's brokers.
import { join } from "node:path";
import { Child, REPO_ROOT, run } from "../../support/child.ts";

export const CLI = join(REPO_ROOT, "dist/cli.cjs");

/** A command is a string of words, or an array where a word has spaces. */
type Words = string | string[];

export function commandsFor(site: { bootstrap: string }) {
  const argv = (words: Words) => [CLI, ...(Array.isArray(words) ? words : words.split(" ")), "-b", site.bootstrap];
  const ok = async (words: Words, input?: string | Uint8Array) =>
    (await run(process.execPath, argv(words), { input })).stdout;
  return {
    argv,
    /** Its output. Rejects unless the exit status is 0. */
    ok,
    json: async (words: string, input?: string) => JSON.parse(await ok(`${words} --json`, input)),
    attempt: (words: Words, input?: string | Uint8Array) =>
      run(process.execPath, argv(words), { input, allowFailure: true }),
    start: (words: Words) => new Child(process.execPath, argv(words)),
  };
}

export const numbered = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, index) => `${from + index}\n`).join("");

/** The cells of a table. */
export const cells = (text: string) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => line.split(/ {2,}/));
