// What the flags' values look like. Each parser throws one sentence that says what would do.
import { InvalidArgumentError } from "commander";
import { INT32_MAX } from "../../base/bytes.ts";

type Parser<T> = (text: string) => T;

function refuse(expected: string): never {
  throw new InvalidArgumentError(`It must be ${expected}.`);
}

export function integer(min: number, max = INT32_MAX): Parser<number> {
  return (text) => {
    const value = /^[-+]?\d+$/.test(text) ? Number(text) : NaN;
    if (value >= min && value <= max) return value;
    if (min < 0) refuse("a whole number");
    return refuse(value > max ? `at most ${max}` : `a whole number, ${min} or more`);
  };
}

export const positiveCount = integer(1, Number.MAX_SAFE_INTEGER);
export const signedOffset = integer(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);
export const nodeId = integer(0);

/** For a flag that may be repeated, or for several arguments. */
export function repeated<T>(parse: Parser<T>): (text: string, earlier: T[] | undefined) => T[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

export function partitionList(text: string): number[] {
  return [...new Set(text.split(",").map((item) => integer(0)(item.trim())))];
}

export type Pair = [name: string, value: string];

export function pair(text: string): Pair {
  const equals = text.indexOf("=");
  return equals < 1 ? refuse("name=value") : [text.slice(0, equals), text.slice(equals + 1)];
}

function scaled(text: string, units: Readonly<Record<string, number>>): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(text) ?? [];
  const value = unit !== undefined && Object.hasOwn(units, unit) ? Math.round(Number(amount) * units[unit]!) : NaN;
  return Number.isSafeInteger(value) ? value : undefined;
}

const BYTES = { "": 1, b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };
const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function sizeBytes(text: string): number {
  return scaled(text.toLowerCase(), BYTES) ?? refuse("a size, such as 100, 64KiB or 10MB");
}

export function bytesPerSecond(text: string): number {
  return scaled(text.toLowerCase().replace(/\/s$/, ""), BYTES) || refuse("a rate above 0, such as 50MB/s");
}

export function durationMs(text: string): number {
  return scaled(text, MILLISECONDS) ?? refuse("a length of time with its unit, such as 500ms, 30s, 5m, 2h or 7d");
}

/** A time without a zone, or a number that could be seconds, is ambiguous and refused. */
export function timestampMs(text: string): number {
  const ageMs = scaled(text.replace(/ ago$/, ""), MILLISECONDS);
  if (ageMs !== undefined) return Math.max(0, Date.now() - ageMs);
  if (/^\d{12,15}$/.test(text)) return Number(text);
  const [, day] = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)$/.exec(text) ?? [];
  // `Date` takes February 30 for a day in March.
  if (day !== undefined && Date.parse(text) >= 0 && new Date(day).toJSON()?.startsWith(day)) return Date.parse(text);
  return refuse("a time with its zone (2027-01-31T09:00:00Z), an age (15m), or milliseconds since 1970");
}

const ESCAPES: Readonly<Record<string, string>> = { t: "\t", n: "\n", r: "\r", "0": "\0", "\\": "\\" };

/** Text, in which `\t`, `\n`, `\r`, `\0` and `\\` stand for what is hard to type in a shell. */
export function separator(text: string): Buffer {
  if (text === "") refuse("at least one character");
  return Buffer.from(text.replace(/\\([tnr0\\])/g, (_, letter: string) => ESCAPES[letter]!));
}
