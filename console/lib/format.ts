import { grouped, size } from "../../src/base/figures.ts";

export { grouped, plural, size, sumOf } from "../../src/base/figures.ts";

export const UNKNOWN = "–";

export function known<T>(value: T | null | undefined, format: (value: T) => string): string {
  return value === null || value === undefined ? UNKNOWN : format(value);
}

export const count = (value: number | null | undefined): string => known(value, grouped);
export const rate = (bytesPerSecond: number): string => `${size(bytesPerSecond)}/s`;

const BRIEF = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
export const brief = (value: number): string => BRIEF.format(value);

const TIME_UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

/** In its largest unit, such as "1.5 h". */
export function duration(lengthMs: number): string {
  const [unit, unitMs] = TIME_UNITS.find(([, least]) => lengthMs >= least) ?? ["ms", 1];
  const amount = lengthMs / unitMs;
  return `${amount < 10 ? Number(amount.toPrecision(2)) : grouped(amount)} ${unit}`;
}

/** In the browser's zone, as "2027-01-31 09:00:00.000". A record can carry a number that is no date. */
export function dateTime(timeMs: number): string {
  const local = new Date(timeMs - new Date(timeMs).getTimezoneOffset() * 60_000);
  return timeMs < 0 || !(local.getUTCFullYear() <= 9999)
    ? String(timeMs)
    : local.toISOString().replace("T", " ").slice(0, -1);
}

export const timeOfDay = (timeMs: number): string => dateTime(timeMs).slice(11, 19);

/** A name with blanks or unseen characters is quoted and escaped, so that it cannot pass for another. */
export function spelled(name: string): string {
  if (/^[^\s\p{C}\p{DI}"]+$/u.test(name)) return name;
  const escape = (unseen: string): string => `\\u{${unseen.codePointAt(0)!.toString(16)}}`;
  return JSON.stringify(name).replace(/[^\S ]|[\p{C}\p{DI}]|(?<= ) /gu, escape);
}

/** Ascending numbers, as "0–3, 7". */
export function ranges(numbers: readonly number[]): string {
  const runs: [number, number][] = [];
  for (const number of numbers.toSorted((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run?.[1] === number - 1) run[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");
}
