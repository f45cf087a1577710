import type { ValueType } from "./value-types.ts";

/** Whether the broker does what a setting says. Setting one with no effect is always reported. */
export type Effect = "full" | "none";

/** One row of a settings table. */
export interface Setting<Value = unknown> {
  readonly type: ValueType<Value>;
  readonly defaultText: string | null;
  readonly help: string;
  readonly effect: Effect;
}

/** Settings as text, by name. */
export type SettingTexts = ReadonlyMap<string, string>;

/** The parsed values of a table's rows. */
export type ValuesOf<Table> = { readonly [Name in keyof Table]: Table[Name] extends Setting<infer V> ? V : never };

type Default = string | number | boolean | null;

type Row = <Value, Given extends Default, const More extends object = object>(
  type: ValueType<Value>,
  byDefault: Given,
  help: string,
  more?: More,
) => Setting<Given extends null ? Value | null : Value> & NoInfer<More>;

function rowWith(effect: Effect): Row {
  const row = (type: ValueType, byDefault: Default, help: string, more?: object): Setting => ({
    type,
    defaultText: byDefault === null ? null : String(byDefault),
    help,
    effect,
    ...more,
  });
  return row as Row;
}

/** A setting that does what it says. */
export const honoured = rowWith("full");
/** A setting that is validated, stored and described, and that nothing acts on yet. */
export const stored = rowWith("none");

/** The help line, with a warning where the broker does not act on the setting. */
export function documentationOf({ help, effect }: Setting): string {
  return effect === "none" ? `${help} Not acted on yet.` : help;
}

/** A client's or a file's text, short enough for a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}...` : text);
}

/** A setting's text, as a message may give it. */
export function shown(type: ValueType, text: string): string {
  return type.isSecret ? "set to a value that is not shown" : quoted(text);
}

/** A value must fit in a protocol string, to be described. */
const MAX_VALUE_BYTES = 32_767;

/** Why the text is not a value of the setting, if it is not. */
export function valueProblem(name: string, type: ValueType, text: string): string | undefined {
  if (Buffer.byteLength(text) > MAX_VALUE_BYTES) return `${name} is longer than ${MAX_VALUE_BYTES} bytes.`;
  return type.parse(text) === undefined ? `${name} is ${shown(type, text)}, but must be ${type.expected}.` : undefined;
}
