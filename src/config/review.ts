import { BROKER_SETTINGS } from "./broker-settings.ts";
import type { Assignment } from "./sources.ts";

/** Notices about the settings that will not do what they say. */
export function reviewSettings(assignments: readonly Assignment[]): string[] {
  const names = assignments.map(({ name }) => name).filter((name) => BROKER_SETTINGS.get(name)?.effect !== "full");
  return names.length === 0 ? [] : [`These settings have no effect: ${names.join(", ")}.`];
}
