import { createRequire } from "node:module";

/** One `name=value`, as somebody gave it. */
export interface Assignment {
  readonly name: string;
  readonly text: string;
  /** Where it was given, to begin a message with. */
  readonly origin: string;
}

export const NOT_UTF8 = "this is not UTF-8 text; save it as UTF-8.";

/** The form of Kafka's config providers. */
export const PROVIDER_PLACEHOLDER = /\$\{\w+:[^}]*\}/;

/** Reads a Java properties file. Undefined if it is not text. */
export function propertiesOf(file: { name: string; bytes: Uint8Array }): Assignment[] | undefined {
  const { parseLines } = createRequire(import.meta.url)("dot-properties") as typeof import("dot-properties");
  const text = new TextDecoder().decode(file.bytes);
  if (text.includes("\0")) return undefined;
  const assignments: Assignment[] = [];
  let line = 1;
  let counted = 0;
  for (const node of parseLines(text, true)) {
    if (node.type !== "PAIR") continue;
    const { key, value, range } = node as typeof node & { key: string; value: string };
    line += text.slice(counted, range[0]).match(/\r\n?|\n/g)?.length ?? 0;
    counted = range[0];
    // No-break spaces come with lines that are pasted from web pages.
    assignments.push({ name: key.trim(), text: value.trim(), origin: `${file.name}:${line}` });
  }
  return assignments;
}
