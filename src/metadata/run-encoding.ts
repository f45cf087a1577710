// The stored form of partitions. Those that are dealt round the brokers form no runs, but have few distinct states, so
// each state is written once and each run refers to it. All numbers are unsigned varints: a run takes three bytes.
import { MalformedError, type Reader } from "../protocol/reader.ts";
import { array, arrayOf, int32, struct } from "../protocol/schema.ts";
import type { Writer } from "../protocol/writer.ts";
import { NO_LEADER, NO_NODES, type PartitionImage, type PartitionRun } from "./records.ts";
import { DistinctStates } from "./runs.ts";

/** The runs ascend, and do not overlap. A state follows the first run that refers to it. */
export function writeRuns(writer: Writer, runs: readonly PartitionRun[]): void {
  const states = new DistinctStates();
  let end = 0;
  writer.varint(runs.length);
  for (const { first, count, state } of runs) {
    const known = states.size;
    const number = states.numberOf(state);
    writer.varint(first - end);
    writer.varint(count);
    writer.varint(number);
    end = first + count;
    if (number === known) writeState(writer, state);
  }
}

export function readRuns(reader: Reader): PartitionRun[] {
  const states: PartitionImage[] = [];
  const runs: PartitionRun[] = [];
  let end = 0;
  for (let left = reader.varint(); left > 0; left--) {
    const first = end + reader.varint();
    const count = reader.varint();
    const number = reader.varint();
    if (number > states.length) throw new MalformedError("a partition refers to a state that is not there");
    runs.push({ first, count, state: (states[number] ??= readState(reader)) });
    end = first + count;
  }
  return runs;
}

function writeState(writer: Writer, state: PartitionImage): void {
  for (const nodeIds of [state.replicas, state.isr, state.elr, state.adding, state.removing]) {
    writer.varint(nodeIds.length);
    for (const nodeId of nodeIds) writer.varint(nodeId);
  }
  writer.varint(state.leader - NO_LEADER);
  writer.varint(state.lastLeader - NO_LEADER);
  writer.varint(state.leaderEpoch);
  writer.varint(state.partitionEpoch);
}

function readState(reader: Reader): PartitionImage {
  return {
    replicas: readNodeIds(reader),
    isr: readNodeIds(reader),
    elr: readNodeIds(reader),
    adding: readNodeIds(reader),
    removing: readNodeIds(reader),
    leader: reader.varint() + NO_LEADER,
    lastLeader: reader.varint() + NO_LEADER,
    leaderEpoch: reader.varint(),
    partitionEpoch: reader.varint(),
  };
}

function readNodeIds(reader: Reader): readonly number[] {
  const nodeIds = [];
  for (let left = reader.varint(); left > 0; left--) nodeIds.push(reader.varint());
  return nodeIds.length === 0 ? NO_NODES : nodeIds;
}

/** The form of the first format, which has a state in each run. */
export const plainRuns = array({
  first: int32,
  count: int32,
  state: struct({
    replicas: arrayOf(int32),
    isr: arrayOf(int32),
    leader: int32,
    leaderEpoch: int32,
    partitionEpoch: int32,
  }),
});

export function fromPlainRuns(runs: (typeof plainRuns)["types"]["read"]): PartitionRun[] {
  const rest = { elr: NO_NODES, adding: NO_NODES, removing: NO_NODES, lastLeader: NO_LEADER };
  return runs.map(({ first, count, state }) => ({ first, count, state: { ...state, ...rest } }));
}
