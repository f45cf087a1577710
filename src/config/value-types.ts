import { INT32_MAX } from "../base/bytes.ts";

export type ValueKind = "boolean" | "string" | "short" | "int" | "long" | "double" | "list" | "class" | "password";

/** How a setting's text becomes a value. Whitespace around the text never counts. */
export interface ValueType<T = unknown> {
  readonly kind: ValueKind;
  /** What it takes, as a noun phrase for messages and the reference page. */
  readonly expected: string;
  /** Whether any character may be part of a value, so that a `#` cannot be taken for a comment. */
  readonly freeText?: boolean;
  /** Whether a file's text for it is taken as it stands, with any `#`, quotes and line breaks. */
  readonly isVerbatim?: boolean;
  /** Whether messages must not quote its text. */
  readonly isSecret?: boolean;
  /** Returns undefined if the text is not valid. */
  parse(text: string): T | undefined;
  /** Valid text in its standard spelling. It works on text because a number cannot hold every 64-bit integer. */
  spell(text: string): string;
}

const LONG_MAX = 2n ** 63n - 1n;
const LONG_MIN = -(2n ** 63n);
const INT_MIN = -(2 ** 31);

/** Java's `Long.MAX_VALUE`, which Kafka's settings use for "never". It parses to `INT64_MAX`. */
export const UNBOUNDED = String(LONG_MAX);

function integer(kind: ValueKind, min: number | bigint, max: number | bigint, expected: string): ValueType<number> {
  return {
    kind,
    expected,
    parse(text) {
      if (!/^[+-]?\d{1,32}$/.test(text.trim())) return undefined;
      const value = BigInt(text);
      if (value < min || value > max) return undefined;
      // Through `| 0` where it fits, so that V8 keeps the value unboxed.
      return value >= INT_MIN && value <= INT32_MAX ? Number(value) | 0 : Number(value);
    },
    spell: (text) => String(BigInt(text)),
  };
}

export function int(min = INT_MIN, max = INT32_MAX): ValueType<number> {
  return integer("int", min, max, min === INT_MIN ? "a 32-bit integer" : `an integer from ${min} to ${max}`);
}

export function short(min: number): ValueType<number> {
  return { ...int(min, 32_767), kind: "short" };
}

export function long(min?: number): ValueType<number> {
  const expected = min === undefined ? "a 64-bit integer" : `a 64-bit integer of at least ${min}`;
  return integer("long", min ?? LONG_MIN, LONG_MAX, expected);
}

export function double(min: number, max = Number.MAX_VALUE): ValueType<number> {
  return {
    kind: "double",
    expected: max === Number.MAX_VALUE ? `a number of at least ${min}` : `a number from ${min} to ${max}`,
    parse(text) {
      const value = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text.trim()) ? Number(text) : NaN;
      return value >= min && value <= max ? value : undefined;
    },
    spell: (text) => javaDouble(Number(text)),
  };
}

/** As `Double.toString` writes it: `1.0`, `0.25`, `1.0E-4`. */
function javaDouble(value: number): string {
  const plain = value === 0 || (value >= 1e-3 && value < 1e7);
  const [digits, exponent] = (plain ? String(value) : value.toExponential()).split("e");
  return `${digits}${digits!.includes(".") ? "" : ".0"}${plain ? "" : `E${Number(exponent)}`}`;
}

const trim = (text: string): string => text.trim();

export const bool: ValueType<boolean> = {
  kind: "boolean",
  expected: "true or false",
  parse: (text) => (/^true$/i.test(text.trim()) ? true : /^false$/i.test(text.trim()) ? false : undefined),
  spell: (text) => text.trim().toLowerCase(),
};

export const anyText: ValueType<string> = {
  kind: "string",
  expected: "text",
  freeText: true,
  parse: trim,
  spell: trim,
};

/** Clients are never told its value. */
export const password: ValueType<string> = { ...anyText, kind: "password", isSecret: true };

export function oneOf<const Choice extends string>(...choices: Choice[]): ValueType<Choice> {
  return {
    kind: "string",
    expected: `one of ${choices.join(", ")}`,
    parse: (text) => choices.find((choice) => choice === text.trim()),
    spell: trim,
  };
}

/** As `oneOf`, in upper or lower case. */
export function anyCase<const Choice extends string>(...choices: Choice[]): ValueType<Choice> {
  const parse = (text: string): Choice | undefined =>
    choices.find((choice) => choice.toLowerCase() === text.trim().toLowerCase());
  return { ...oneOf(...choices), parse };
}

/** The items of a comma-separated list, each once. */
export function splitList(text: string): string[] {
  return text.trim() === "" ? [] : [...new Set(text.split(",").map(trim))];
}

export function list(expected: string, accepts: (items: readonly string[]) => boolean): ValueType<readonly string[]> {
  return {
    kind: "list",
    expected,
    parse(text) {
      const items = splitList(text);
      return accepts(items) ? items : undefined;
    },
    spell: (text) => splitList(text).join(","),
  };
}

/** The values of a type that also pass a test. */
export function where<T>(type: ValueType<T>, expected: string, accepts: (value: T) => boolean): ValueType<T> {
  return {
    ...type,
    expected,
    parse(text) {
      const value = type.parse(text);
      return value !== undefined && accepts(value) ? value : undefined;
    },
  };
}
