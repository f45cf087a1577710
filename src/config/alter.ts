import { Operation } from "../protocol/config-codes.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { quoted, type Setting, type SettingTexts } from "./setting.ts";
import { splitList } from "./value-types.ts";

export interface Edit {
  readonly name: string;
  readonly configOperation: number;
  readonly value: string | null;
}

/** What is wrong with a list of edits, whatever they would be applied to. */
export function checkEdits(edits: readonly Edit[]): Refusal | undefined {
  const seen = new Set<string>();
  for (const { name, configOperation, value } of edits) {
    const refuse = (problem: string): Refusal => new Refusal(Errors.INVALID_REQUEST, `${quoted(name)} ${problem}.`);
    if (seen.has(name)) return refuse("is given twice");
    if (configOperation < Operation.SET || configOperation > Operation.SUBTRACT) {
      return refuse(`has the unknown operation ${configOperation}`);
    }
    if (value === null && configOperation !== Operation.DELETE) return refuse("needs a value");
    seen.add(name);
  }
  return undefined;
}

/** The settings after edits that have passed `checkEdits`. Their values are still to be checked. */
export function applyEdits(
  before: SettingTexts,
  edits: readonly Edit[],
  table: ReadonlyMap<string, Setting>,
): SettingTexts | Refusal {
  const after = new Map(before);
  for (const { name, configOperation, value } of edits) {
    if (configOperation === Operation.DELETE) after.delete(name);
    else if (configOperation === Operation.SET) after.set(name, value!.trim());
    else {
      const row = table.get(name);
      if (row?.type.kind !== "list") return new Refusal(Errors.INVALID_CONFIG, `${quoted(name)} is not a list.`);
      // KIP-339: a list that is not set here starts from its built-in default.
      const items = new Set(splitList(before.get(name) ?? row.defaultText ?? ""));
      for (const item of value!.split(",")) {
        if (configOperation === Operation.APPEND) items.add(item.trim());
        else items.delete(item.trim());
      }
      after.set(name, [...items].join(","));
    }
  }
  return after;
}

/** What must be stored to get from one to the other. Null removes a setting. */
export function changesBetween(before: SettingTexts, after: SettingTexts): [name: string, value: string | null][] {
  const removed = [...before.keys()].filter((name) => !after.has(name));
  const set = [...after].filter(([name, value]) => before.get(name) !== value);
  return [...removed.map((name): [string, null] => [name, null]), ...set];
}
