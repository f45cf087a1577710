import type { BadRange } from "../damage/survey.ts";

/** Something wrong with a file. A notice loses no acknowledged record, and the broker deals with it by itself. */
export interface Finding {
  readonly severity: "damage" | "notice";
  readonly path: string;
  readonly reason: string;
  readonly range?: BadRange;
}

export function isDamage(finding: Finding): boolean {
  return finding.severity === "damage";
}

export function damageIn(path: string, range: BadRange): Finding {
  return { severity: "damage", path, reason: range.reason, range };
}

/** The command cannot do what it was asked. The message is one plain sentence. */
export class InspectionError extends Error {
  override readonly name = "InspectionError";
}
