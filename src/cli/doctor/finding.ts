/** A problem costs data or service. Advice costs only speed. */
export type Level = "ok" | "unknown" | "advice" | "problem";

export interface Finding {
  /** Stable, for scripts. */
  readonly check: string;
  readonly level: Level;
  readonly found: string;
  readonly why?: string;
  /** Shell commands. */
  readonly fix?: readonly string[];
}

/** As one word of a POSIX shell's command. */
export function shellWord(text: string): string {
  return /^[\w/.:=,@%+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function linesOf({ level, found, why, fix = [] }: Finding): string[] {
  const indent = " ".repeat(9);
  return [
    level.padEnd(indent.length) + found,
    ...(why === undefined ? [] : [indent + why]),
    ...fix.map((command) => `${indent}$ ${command}`),
  ];
}
