import { countBefore } from "../../../../src/base/search.ts";
import type { Fates } from "./fates.ts";
import type { Allowance, Read, Report, Send } from "./history.ts";

interface Case {
  readonly sends: readonly Send[];
  readonly reads: readonly Read[];
  readonly allowance: Allowance;
  readonly fates: Fates;
  readonly report: Report;
}

/** A record that the cluster is bound to keep at an offset, because of what the witness was told. */
interface Stored {
  readonly offset: number;
  readonly send: Send;
  readonly witness: string;
}

/** Judges one partition's sends and reads. */
export function checkRecords(it: Case): void {
  if (it.sends.length > 0 && !it.reads.some((read) => read.isFinal)) it.report("unread", "It has no final read");
  const sightings = sightingsIn(it);
  if (it.allowance.isLossy) return;
  const log = logOf(sightings, it.report);
  checkOnceAndInOrder(it, log);
  const lastOfKey = lastOffsetsOfKeys(it, log);
  for (const read of it.reads) checkNothingIsMissing(it, read, log, lastOfKey);
}

function sightingsIn({ sends, reads, fates, report }: Case): Stored[] {
  const byId = new Map(sends.map((send) => [send.id, send]));
  const sightings = sends
    .filter((send) => send.acks === "all" && send.offset !== undefined)
    .map((send) => ({ offset: send.offset!, send, witness: "its acknowledgement" }));
  for (const { reader, records, isCommittedOnly, answeredAtMs } of reads) {
    for (const [index, { offset, id }] of records.entries()) {
      const send = byId.get(id);
      if (offset <= (records[index - 1]?.offset ?? -1)) report("reordered", `${reader} went back to offset ${offset}`);
      if (send) sightings.push({ offset, send, witness: reader });
      else report("invented", `${reader} got ${id} at ${offset}, which was never sent there`);
      if (send && isCommittedOnly && !fates.mayBeShown(send, answeredAtMs)) {
        report("uncommitted-read", `${reader} got ${id} at ${offset}, while ${send.transaction} was open or aborted`);
      }
    }
  }
  return sightings;
}

/** In order of offset. */
function logOf(sightings: readonly Stored[], report: Report): Stored[] {
  const byOffset = new Map<number, Stored>();
  for (const sighting of sightings) {
    const { offset, send, witness } = sighting;
    const first = byOffset.get(offset);
    if (!first) byOffset.set(offset, sighting);
    else if (first.send !== send) {
      report("two-values", `Offset ${offset} is ${first.send.id} by ${first.witness}, and ${send.id} by ${witness}`);
    }
  }
  return [...byOffset.values()].sort((a, b) => a.offset - b.offset);
}

function checkOnceAndInOrder({ sends, report }: Case, log: readonly Stored[]): void {
  const offsets = new Map<Send, number>();
  for (const { offset, send } of log) {
    const other = offsets.get(send) ?? send.offset ?? offset;
    if (other !== offset) report("duplicated", `${send.id} is at both ${other} and ${offset}`);
    offsets.set(send, offset);
  }
  const lastOf = new Map<string, Send>();
  for (const send of sends) {
    if (send.producer === undefined || !offsets.has(send)) continue;
    const last = lastOf.get(send.producer);
    if (last && offsets.get(last)! > offsets.get(send)!) {
      report("reordered", `${send.id} is at ${offsets.get(send)}, ahead of ${last.id} at ${offsets.get(last)}`);
    }
    lastOf.set(send.producer, send);
  }
}

/** How late each key's last record may be. A tombstone can do its work and go before anyone has seen where it was. */
function lastOffsetsOfKeys({ sends, fates }: Case, log: readonly Stored[]): Map<string | undefined, number> {
  const seenAt = new Map(log.map(({ send, offset }) => [send, offset]));
  const offsets = new Map<string | undefined, number>();
  for (const send of sends) {
    const counts = send.isTombstone ? fates.mayBeShown(send, Infinity) : seenAt.has(send) && fates.isCommitted(send);
    const offset = seenAt.get(send) ?? send.offset ?? Infinity;
    if (counts) offsets.set(send.key, Math.max(offset, offsets.get(send.key) ?? 0));
  }
  return offsets;
}

function checkNothingIsMissing(
  { allowance, fates, report }: Case,
  read: Read,
  log: readonly Stored[],
  lastOfKey: Map<string | undefined, number>,
): void {
  const { reader, isFinal } = read;
  const fromOffset = isFinal ? Math.min(read.fromOffset, allowance.trimmedUpTo ?? 0) : read.fromOffset;
  const untilOffset = isFinal ? Infinity : read.untilOffset;
  const shown = new Set(read.records.map(({ offset }) => offset));
  const keysShown = new Set<string | undefined>();
  for (let index = firstAtOrAfter(log, fromOffset); (log[index]?.offset ?? Infinity) < untilOffset; index++) {
    const { offset, send, witness } = log[index]!;
    const isCommitted = fates.isCommitted(send);
    if (shown.has(offset)) {
      if (isCommitted) keysShown.add(send.key);
    } else if (allowance.isCompacted && (!isCommitted || offset < lastOfKey.get(send.key)!)) {
      continue;
    } else if (allowance.isCompacted && send.isTombstone) {
      if (keysShown.has(send.key))
        report("resurrected", `${reader} got ${send.key} without its tombstone at ${offset}`);
    } else if (isCommitted || !read.isCommittedOnly) {
      const rule = send.transaction !== undefined && read.isCommittedOnly ? "not-atomic" : "lost";
      report(rule, `${reader} did not get ${send.id}, which is at ${offset} by ${witness}`);
    }
  }
}

function firstAtOrAfter(log: readonly Stored[], offset: number): number {
  return countBefore(log.length, (index) => log[index]!.offset < offset);
}
