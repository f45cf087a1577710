import { createRequire } from "node:module";
import { StartError } from "../base/errors.ts";
import { brokerRow, withLowerPrefix } from "./listener-settings.ts";
import { shown } from "./setting.ts";

/** One `name=value`, as somebody gave it. */
export interface Assignment {
  readonly name: string;
  readonly text: string;
  /** Where it was given, to begin a message with. */
  readonly origin: string;
}

const ENV_PREFIX = "TAILRACE_";

export function invalidConfig(origin: string | undefined, problem: string): StartError {
  return new StartError("INVALID_CONFIG", origin === undefined ? problem : `${origin}: ${problem}`);
}

/** Reads a Java properties file. */
export function fromFile(file: { name: string; bytes: Uint8Array }): Assignment[] {
  const { parseLines } = createRequire(import.meta.url)("dot-properties") as typeof import("dot-properties");
  const text = new TextDecoder().decode(file.bytes);
  if (text.includes("\0")) throw invalidConfig(file.name, "this is not UTF-8 text; save it as UTF-8.");
  const assignments: Assignment[] = [];
  let line = 1;
  let counted = 0;
  for (const node of parseLines(text, true)) {
    if (node.type !== "PAIR") continue;
    const { key, value, range } = node as typeof node & { key: string; value: string };
    line += text.slice(counted, range[0]).match(/\r\n?|\n/g)?.length ?? 0;
    counted = range[0];
    const origin = `${file.name}:${line}`;
    // No-break spaces come with lines that are pasted from web pages.
    const name = withLowerPrefix(key.trim());
    assignments.push({ name, text: fileValue(name, value.trim(), origin), origin });
  }
  return assignments;
}

/** Java has no comments after a value, but guides print them. They are dropped where they cannot be part of one. */
function fileValue(name: string, value: string, origin: string): string {
  const type = brokerRow(name)?.type;
  if (type === undefined) return value;
  if (!type.freeText) return value.split("#", 1)[0]!.trim();
  const doubt = (type.isVerbatim ? DOUBTFUL_ANYWHERE : DOUBTFUL_TEXT).find(([pattern]) => pattern.test(value));
  if (doubt !== undefined) throw invalidConfig(origin, `${name} is ${shown(type, value)}, ${doubt[1]}.`);
  return value;
}

const PLACEHOLDER = "but placeholders are not expanded; write the value out";

const DOUBTFUL_ANYWHERE: readonly [RegExp, string][] = [
  // The form of Kafka's config providers.
  [/\$\{\w+:[^}]*\}/, PLACEHOLDER],
  [/\uFFFD/, "which is not UTF-8; save the file as UTF-8"],
];

/** Text that would be valid as it stands, and is almost surely not what was meant. */
const DOUBTFUL_TEXT: readonly [RegExp, string][] = [
  [/(^|\s)#/, "where the # may or may not begin a comment; put a comment on a line of its own"],
  [/^["'“‘]/, "and the quotes would be part of it; remove them"],
  [/\$\{/, PLACEHOLDER],
  ...DOUBTFUL_ANYWHERE,
  [/\p{Cc}/u, "since a backslash begins an escape; write / or \\\\ instead"],
];

/** `TAILRACE_LOG_DIRS` sets `log.dirs`. As in Kafka's image, `__` is `_` and `___` is `-`. An empty variable counts as unset. */
export function fromEnv(env: Record<string, string | undefined>): Assignment[] {
  return Object.entries(env).flatMap(([variable, text]) => {
    if (!variable.startsWith(ENV_PREFIX) || !text) return [];
    const name = variable
      .slice(ENV_PREFIX.length)
      .toLowerCase()
      .replaceAll(/_{1,3}/g, (run) => "._-"[run.length - 1]!);
    return { name, text: text.trim(), origin: variable };
  });
}

export function fromOverrides(overrides: Record<string, string | number | boolean | undefined>): Assignment[] {
  return Object.entries(overrides).flatMap(([name, value]) =>
    value === undefined ? [] : { name: withLowerPrefix(name), text: String(value).trim(), origin: "Override" },
  );
}
