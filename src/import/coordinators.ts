// Both coordinators read Kafka's own records, so their topics are copied as any other. This tries them first.
import type { Disk } from "../base/disk.ts";
import { messageOf } from "../base/errors.ts";
import { decodeRecord as decodeGroupRecord } from "../groups/encoding.ts";
import { OFFSETS_TOPIC, TRANSACTION_TOPIC } from "../metadata/topic-names.ts";
import { batchSizeOf, isControl } from "../protocol/records/batch.ts";
import { readBatch } from "../protocol/records/read.ts";
import { decodeRecord as decodeTransactionRecord } from "../transactions/records.ts";
import { isIdle } from "../transactions/state.ts";
import { type Findings, ImportError } from "./findings.ts";
import { readLog } from "./kafka/segments.ts";
import type { Replica } from "./replicas.ts";

/** By the type of the record that each such group has one of. */
const FOREIGN_GROUPS = new Map([
  [11, "Share groups are left out, with their positions"],
  [17, "Streams groups keep only their offsets; run them with group.protocol=classic"],
]);
const UNFINISHED =
  "Unfinished transactions go on: a decided one is completed, and an open one waits for its producer or times out";

export async function reviewCoordinatorLog(
  disk: Disk,
  topic: string,
  replica: Replica,
  findings: Findings,
): Promise<void> {
  if (topic !== OFFSETS_TOPIC && topic !== TRANSACTION_TOPIC) return;
  const noted = new Map<string, [heading: string, name: string]>();
  const review = (key: Buffer, value: Buffer | null): void => {
    if (topic === TRANSACTION_TOPIC) {
      const state = decodeTransactionRecord(key, value);
      if (state === undefined) return;
      if (state.status === "Expired" || isIdle(state)) noted.delete(state.transactionalId);
      else noted.set(state.transactionalId, [UNFINISHED, state.transactionalId]);
    } else if (decodeGroupRecord(key, value) === undefined) {
      const heading = FOREIGN_GROUPS.get(key.readInt16BE());
      if (heading === undefined || value === null) noted.delete(key.toString("hex"));
      // The key is the type, and the group's name after its length.
      else noted.set(key.toString("hex"), [heading, key.toString("utf8", 4)]);
    }
  };
  await readLog(disk, replica, replica.segments, {
    batch(bytes, at) {
      if (isControl(bytes, at)) return;
      try {
        for (const { key, value } of readBatch(bytes.subarray(at, at + batchSizeOf(bytes, at))).records) {
          if (key !== null) review(key, value);
        }
      } catch (error) {
        throw new ImportError(`${replica.path} has a record that Tailrace cannot read: ${messageOf(error)}.`);
      }
    },
    // The copy reports it.
    async damage() {},
  });
  for (const [heading, name] of noted.values()) findings.note(heading, name);
}
