import { join } from "node:path";
import { getInt16 } from "../../base/bytes.ts";
import type { Disk } from "../../base/disk.ts";
import { MalformedError } from "../../protocol/reader.ts";
import { batchSizeOf } from "../../protocol/records/batch.ts";
import { type DecodedBatch, readBatch } from "../../protocol/records/read.ts";
import { ImportError } from "../findings.ts";
import { ClusterState } from "./cluster-state.ts";
import { decodeKraftRecord } from "./metadata-records.ts";
import { describeDamage, type KafkaSegment, readLog, segmentsOf } from "./segments.ts";

/** The type of the control record that ends a snapshot. */
const SNAPSHOT_FOOTER = 4;

export interface KraftMetadata {
  readonly state: ClusterState;
  /** Of its last record. */
  readonly epoch: number;
  readonly endOffset: number;
}

/** The newest snapshot, and the log from there on. */
export async function readKraftMetadata(disk: Disk, folder: string): Promise<KraftMetadata> {
  const state = new ClusterState();
  const apply = ({ control, records }: DecodedBatch, fromOffset: number): void => {
    for (const { value, offset } of control ? [] : records) {
      const record = value === null || offset < fromOffset ? undefined : decodeKraftRecord(value);
      if (record !== undefined) state.apply(record);
    }
  };
  const log = { path: folder, startOffset: 0, syncedOffset: 0, wasStoppedCleanly: false };
  const read = (segments: readonly KafkaSegment[], take: (batch: DecodedBatch) => void): Promise<number> =>
    readLog(disk, log, segments, {
      batch: (bytes, at) => take(readBatch(bytes.subarray(at, at + batchSizeOf(bytes, at)))),
      damage: (range, { path }) => Promise.reject(new ImportError(`${describeDamage(range, path)}.`)),
    });

  try {
    const names = disk.list(folder).sort();
    const snapshot = names.findLast((name) => /^\d{20}-\d{10}\.checkpoint$/.test(name));
    if (snapshot !== undefined) {
      const path = join(folder, snapshot);
      let isWhole = false;
      await read([{ path, baseOffset: 0, sizeBytes: disk.sizeOf(path) ?? 0, isSwap: false }], (batch) => {
        apply(batch, 0);
        const key = batch.control ? batch.records[0]?.key : undefined;
        isWhole = key?.length === 4 && getInt16(key, 2) === SNAPSHOT_FOOTER;
      });
      if (!isWhole) throw new MalformedError(`${snapshot} is cut short`);
    }
    let endOffset = Number(snapshot?.slice(0, 20) ?? 0);
    const snapshotEpoch = Number(snapshot?.slice(21, 31) ?? 0);
    let epoch = snapshotEpoch;
    await read(segmentsOf(disk, { ...log, startOffset: endOffset }, names), (batch) => {
      // The snapshot covers it, or else the quorum never agreed to it.
      if (batch.leaderEpoch < snapshotEpoch) return;
      epoch = batch.leaderEpoch;
      if (batch.baseOffset > endOffset)
        throw new MalformedError(`offsets ${endOffset} to ${batch.baseOffset - 1} are missing`);
      apply(batch, endOffset);
      endOffset = Math.max(endOffset, batch.lastOffset + 1);
    });
    return { state, epoch, endOffset };
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    throw new ImportError(`Kafka's metadata in ${folder} cannot be read: ${error.message}.`);
  }
}
