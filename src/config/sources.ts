import { StartError } from "../base/errors.ts";
import { brokerRow, withLowerPrefix } from "./listener-settings.ts";
import { type Assignment, NOT_UTF8, propertiesOf, PROVIDER_PLACEHOLDER } from "./properties.ts";
import { shown } from "./setting.ts";

export type { Assignment };

const ENV_PREFIX = "TAILRACE_";

export function invalidConfig(origin: string | undefined, problem: string): StartError {
  return new StartError("INVALID_CONFIG", origin === undefined ? problem : `${origin}: ${problem}`);
}

export function fromFile(file: { name: string; bytes: Uint8Array }): Assignment[] {
  const properties = propertiesOf(file);
  if (properties === undefined) throw invalidConfig(file.name, NOT_UTF8);
  return properties.map(({ name: given, text, origin }) => {
    const name = withLowerPrefix(given);
    return { name, text: fileValue(name, text, origin), origin };
  });
}

/** Java has no comments after a value, but guides print them. They are dropped where they cannot be part of one. */
function fileValue(name: string, value: string, origin: string): string {
  const type = brokerRow(name)?.type;
  if (type === undefined) return value;
  if (!type.isSecret && SWALLOWED_SECRET.test(value)) {
    throw invalidConfig(origin, `${name} runs on into a line that holds a secret; remove the backslash at its end.`);
  }
  if (!type.freeText) return value.split("#", 1)[0]!.trim();
  const doubt = (type.isVerbatim ? DOUBTFUL_ANYWHERE : DOUBTFUL_TEXT).find(([pattern]) => pattern.test(value));
  if (doubt !== undefined) throw invalidConfig(origin, `${name} is ${shown(type, value)}, ${doubt[1]}.`);
  return value;
}

/** Messages and DescribeConfigs would show it as a part of the other value. */
const SWALLOWED_SECRET = /\.(password|secret|jaas\.config|keystore\.key|initial\.users)\s*=/;

const PLACEHOLDER = "but placeholders are not expanded; write the value out";

const DOUBTFUL_ANYWHERE: readonly [RegExp, string][] = [
  [PROVIDER_PLACEHOLDER, PLACEHOLDER],
  [/\uFFFD/, "which is not UTF-8; save the file as UTF-8"],
];

/** Text that would be valid as it stands, and is almost surely not what was meant. */
const DOUBTFUL_TEXT: readonly [RegExp, string][] = [
  [/(^|\s)#/, "where the # may or may not begin a comment; put a comment on a line of its own"],
  [/^["'\u201c\u2018]/, "and the quotes would be part of it; remove them"],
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
