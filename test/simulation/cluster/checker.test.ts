// A sound history passes, and each way to spoil it breaks the rule that is meant to notice.
import { expect, test } from "vitest";
import { check } from "./checker/check.ts";
import { History } from "./checker/history.ts";

/** Records are written as `a0 b1`: an id, then its offset. */
function read(text: string, more = {}) {
  const records = text.split(" ").map((it) => ({ id: it[0]!, offset: Number(it.slice(1)) }));
  const range = { fromOffset: 0, untilOffset: records.at(-1)!.offset + 1 };
  return { partition: "p", reader: "r", isCommittedOnly: true, answeredAtMs: 100, records, ...range, ...more };
}

const latest = (offset: number, leaderEpoch: number, atMs: number) => ({
  partition: "p",
  isCommittedOnly: false,
  offset,
  leaderEpoch,
  askedAtMs: atMs,
  answeredAtMs: atMs + 1,
});

/** `c` and `d` are in a transaction whose commit got no answer, with offset 2 of a group. `x` is aborted. */
function soundHistory() {
  const history = new History();
  const send = (id: string, offset: number | undefined, more = {}) =>
    history.sends.push({ id, partition: "p", acks: "all", offset, key: id, ...more });
  send("a", 0, { producer: "one" });
  send("b", undefined, { producer: "one", key: "a", isTombstone: true });
  send("c", 2, { transaction: "t" });
  send("d", 3, { transaction: "t" });
  send("x", 4, { transaction: "aborted" });
  send("e", 5);
  send("f", 5, { acks: 1 });
  history.transactions.push({ name: "t", commitAskedAtMs: 50 }, { name: "aborted" });
  history.reads.push(read("a0 b1 c2 d3 e5", { isFinal: true }));
  history.commits.push(
    { group: "g", offset: 1, isAcknowledged: true },
    { group: "g", offset: 2, isAcknowledged: true, transaction: "t" },
    { group: "g", offset: 3, isAcknowledged: true, transaction: "aborted" },
  );
  history.groupReads.push({ group: "g", offsets: [2, 2], answeredAtMs: 100, isFinal: true });
  history.latests.push(latest(5, 2, 10));
  history.copies.push({
    partition: "p",
    nodeId: 1,
    startOffset: 0,
    digests: [
      [0, "a"],
      [1, "b"],
    ],
  });
  return history;
}

const ends =
  (text: string, more = {}) =>
  (it: History) =>
    (it.reads[0] = read(text, { isFinal: true, ...more }));
const sees =
  (text: string, more = {}) =>
  (it: History) =>
    it.reads.push(read(text, more));
const allows = (allowance) => (it: History) => (it.allowances["p"] = allowance);
const groupHas =
  (offsets: number[], more = {}) =>
  (it: History) =>
    it.groupReads.push({ group: "g", offsets, answeredAtMs: 100, ...more });
const hasCopy =
  (startOffset: number, ...digests: [number, string][]) =>
  (it: History) =>
    it.copies.push({ partition: "p", nodeId: 2, startOffset, digests });
const compacted = allows({ isCompacted: true });

test.each<[string, string[], ...((history: History) => unknown)[]]>([
  ["nothing amiss", []],
  ["an acknowledged record gone", ["lost"], ends("a0 b1 c2 d3")],
  ["a record gone that was only read", ["lost"], sees("a0 b1"), ends("a0 c2 d3 e5")],
  ["a record gone that nobody knew of", [], ends("a0 c2 d3 e5")],
  ["a record that a consumer skipped", ["lost"], sees("a0 c2")],
  ["a start that moved by itself", ["lost"], ends("b1 c2 d3 e5", { fromOffset: 1 })],
  ["a start that was moved", [], allows({ trimmedUpTo: 1 }), ends("b1 c2 d3 e5", { fromOffset: 1 })],
  ["a loss that the topic allows", [], allows({ isLossy: true }), ends("a0")],
  ["a record that nobody sent", ["invented"], ends("a0 b1 c2 d3 e5 z6")],
  ["a record stored twice", ["duplicated"], ends("a0 b1 c2 d3 e5 e6")],
  ["a producer's records swapped", ["reordered"], (it) => delete it.sends[0]!.offset, ends("b0 a1 c2 d3 e5")],
  ["two records at one offset", ["two-values"], sees("f5", { fromOffset: 5 })],
  ["an aborted record read", ["uncommitted-read"], sees("x4", { fromOffset: 4 })],
  ["an aborted record read on purpose", [], sees("x4", { fromOffset: 4, isCommittedOnly: false })],
  ["an open transaction read", ["uncommitted-read"], sees("a0 b1 c2", { answeredAtMs: 49 })],
  ["half a transaction", ["not-atomic"], ends("a0 b1 c2 e5")],
  ["a transaction's offsets without its records", ["not-atomic"], ends("a0 b1 e5")],
  ["a transaction's records without its offsets", ["not-atomic"], groupHas([1, 1], { isFinal: true })],
  ["half a commit", ["not-atomic"], groupHas([1, 2])],
  ["an aborted offset read", ["uncommitted-read"], groupHas([3, 3])],
  ["an offset that nobody committed", ["invented"], groupHas([9, 9])],
  ["a commit gone", ["lost"], (it) => it.commits.push({ group: "g", offset: 4, isAcknowledged: true })],
  ["a key compacted", [], compacted, sees("a0 b1"), ends("c2 d3 e5")],
  ["a key compacted by a tombstone that nobody saw", [], compacted, ends("c2 d3 e5")],
  ["a key's last record compacted", ["lost"], compacted, ends("a0 b1 c2 d3")],
  ["a tombstone gone before its key", ["resurrected"], compacted, sees("a0 b1"), ends("a0 c2 d3 e5")],
  ["replicas with different records", ["replicas-differ"], hasCopy(0, [0, "a"], [1, "z"])],
  ["a replica with a hole", ["replicas-differ"], hasCopy(0, [1, "b"])],
  ["a replica that starts later", [], hasCopy(1, [1, "b"])],
  ["a new leader with an earlier end", ["latest-went-back"], (it) => it.latests.push(latest(4, 3, 20))],
  ["a deposed leader with an earlier end", [], (it) => it.latests.push(latest(4, 1, 20))],
  ["no final read", ["unread"], (it) => it.reads.pop(), sees("a0")],
])("a history with %s breaks %j", (_, rules, ...changes) => {
  const history = soundHistory();
  for (const change of changes) change(history);
  expect([...new Set(check(history).map(({ rule }) => rule))]).toEqual(rules);
});
