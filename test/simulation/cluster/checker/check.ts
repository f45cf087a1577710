import { entryOf } from "../../../../src/base/maps.ts";
import { Fates } from "./fates.ts";
import type { History, Report, Violation } from "./history.ts";
import { checkGroup } from "./groups.ts";
import { checkRecords } from "./records.ts";
import { checkCopies, checkLatest } from "./replicas.ts";

/** The promises that the history shows to be broken. Every partition and group that was written needs a final read. */
export function check(history: History): Violation[] {
  const violations: Violation[] = [];
  const reportFor = (subject: string): Report => {
    return (rule, message) => violations.push({ rule, subject, message });
  };
  const fates = new Fates(history);

  const [sends, reads] = [groupBy(history.sends, "partition"), groupBy(history.reads, "partition")];
  const [copies, latests] = [groupBy(history.copies, "partition"), groupBy(history.latests, "partition")];
  for (const name of keysOf(sends, reads, copies, latests)) {
    const [allowance, report] = [history.allowances[name] ?? {}, reportFor(name)];
    checkRecords({ sends: sends.get(name) ?? [], reads: reads.get(name) ?? [], allowance, fates, report });
    checkCopies(copies.get(name) ?? [], allowance, report);
    if (!allowance.isLossy) checkLatest(latests.get(name) ?? [], report);
  }

  const [commits, groupReads] = [groupBy(history.commits, "group"), groupBy(history.groupReads, "group")];
  for (const group of keysOf(commits, groupReads)) {
    checkGroup(commits.get(group) ?? [], groupReads.get(group) ?? [], fates, reportFor(group));
  }
  return violations;
}

function groupBy<K extends string, T extends Record<K, string>>(items: readonly T[], key: K): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) entryOf(groups, item[key], () => []).push(item);
  return groups;
}

function keysOf(...maps: Map<string, unknown>[]): Set<string> {
  return new Set(maps.flatMap((map) => [...map.keys()]));
}
