import { isDeepStrictEqual } from "node:util";

/** One place where two transcripts disagree. A value that is not a string is given as JSON, or as "absent". */
export interface Mismatch {
  readonly step: string;
  readonly field: string;
  readonly kafka: string;
  readonly tailrace: string;
}

export function compare(kafka: ReadonlyMap<string, unknown>, tailrace: ReadonlyMap<string, unknown>): Mismatch[] {
  const steps = new Set([...kafka.keys(), ...tailrace.keys()]);
  return [...steps].flatMap((step) => mismatches(step, [], kafka.get(step), tailrace.get(step)));
}

function mismatches(step: string, path: string[], kafka: any, tailrace: any): Mismatch[] {
  if (isDeepStrictEqual(kafka, tailrace)) return [];
  const kinds = [kafka, tailrace].map((value) => Object.prototype.toString.call(value));
  if (kinds[0] !== kinds[1] || typeof kafka !== "object") {
    return [{ step, field: path.join("/"), kafka: show(kafka), tailrace: show(tailrace) }];
  }
  const keys = new Set([...Object.keys(kafka), ...Object.keys(tailrace)]);
  return [...keys].flatMap((key) => mismatches(step, [...path, key], kafka[key], tailrace[key]));
}

function show(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "absent");
}
