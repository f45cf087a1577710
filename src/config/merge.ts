import { BROKER_SETTINGS, BROKER_TABLE, type BrokerSetting } from "./broker-settings.ts";
import { brokerRow } from "./listener-settings.ts";
import type { Assignment } from "./sources.ts";

const MAIN_NAMES: ReadonlyMap<string, string> = new Map(
  Object.entries<BrokerSetting>(BROKER_TABLE).flatMap(([name, { alias }]) => (alias ? [[alias, name]] : [])),
);

/** The names that set the same thing as this one, the strongest first. */
function rivalsOf(name: string): readonly string[] {
  const main = MAIN_NAMES.get(name) ?? name;
  const row = BROKER_SETTINGS.get(main);
  return row?.alias === undefined ? (row?.synonyms ?? [name]) : [main, row.alias];
}

/**
 * What is left when each source has replaced those before it, keyed by name and with aliases renamed. A source that
 * sets a thing replaces it under every name: an override in hours beats a file's milliseconds.
 */
export function mergeSources(sources: readonly (readonly Assignment[])[]): {
  assignments: Map<string, Assignment>;
  notices: string[];
} {
  const assignments = new Map<string, Assignment>();
  const notices: string[] = [];
  const overruled = (loser: Assignment, winner: Assignment): void => {
    if (loser.text === winner.text || brokerRow(loser.name) === undefined) return;
    notices.push(`${loser.origin}: ${loser.name} is overruled by ${winner.name} (${winner.origin}).`);
  };

  for (const source of sources) {
    const own = new Map<string, Assignment>();
    for (const assignment of source) {
      // Kafka's default for broker.id, which means that it is unset.
      if (assignment.name === "broker.id" && assignment.text === "-1") continue;
      const earlier = own.get(assignment.name);
      if (earlier !== undefined) overruled(earlier, assignment);
      own.set(assignment.name, assignment);
      for (const rival of rivalsOf(assignment.name)) assignments.delete(rival);
    }
    for (const [name, assignment] of own) {
      const winner = own.get(rivalsOf(name).find((rival) => own.has(rival))!)!;
      if (winner !== assignment) overruled(assignment, winner);
      const main = MAIN_NAMES.get(name);
      if (main === undefined) assignments.set(name, assignment);
      else if (winner === assignment) assignments.set(main, assignment);
    }
  }
  return { assignments, notices };
}
