import { MACHINERY_NAMES, SECURITY_NAMES, UNBUILT_NAMES } from "./kafka-names.ts";
import { double, int, type ValueType } from "./value-types.ts";

/** Why a setting that Kafka has is not in our table. */
export type ForeignKind = "machinery" | "unbuilt" | "security";

const namesIn = (text: string, kind: ForeignKind): [string, ForeignKind][] =>
  text
    .trim()
    .split(/\s+/)
    .map((name) => [name, kind]);

let kinds: ReadonlyMap<string, ForeignKind> | undefined;

export function foreignSettings(): ReadonlyMap<string, ForeignKind> {
  return (kinds ??= new Map([
    ...namesIn(MACHINERY_NAMES, "machinery"),
    ...namesIn(UNBUILT_NAMES, "unbuilt"),
    ...namesIn(SECURITY_NAMES, "security"),
  ]));
}

/** Families whose members are named by a plug-in. */
const PREFIXES: readonly [prefix: string, kind: ForeignKind][] = [
  ["config.providers.", "machinery"],
  ["rsm.config.", "unbuilt"],
  ["rlmm.config.", "unbuilt"],
];

/** Drops `listener.name.<listener>.`, and a SASL mechanism after it. */
export function withoutListener(name: string): string {
  return name.replace(/^listener\.name\.[^.]+\.([^.]+\.(?=sasl\.|connections\.max\.reauth))?/, "");
}

export function foreignKindOf(name: string): ForeignKind | undefined {
  const base = withoutListener(name);
  return foreignSettings().get(base) ?? PREFIXES.find(([prefix]) => name.startsWith(prefix))?.[1];
}

/**
 * Kafka's tuning knobs that may be altered at run time. Tools set them as a matter of course, so they are checked,
 * stored and described, with a warning that they do nothing.
 */
export const IDLE_DYNAMIC_SETTINGS: ReadonlyMap<string, ValueType> = new Map<string, ValueType>(
  Object.entries({
    "background.threads": int(1),
    "log.cleaner.io.buffer.load.factor": double(0),
    "num.io.threads": int(1),
    "num.network.threads": int(1),
    "num.recovery.threads.per.data.dir": int(1),
  }),
);
