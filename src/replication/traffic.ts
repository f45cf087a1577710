import { isControl, recordCountOf } from "../protocol/records/batch.ts";

/** What this broker's replicas of a topic have done since it started. Bytes are those of batches, as stored. */
export class Traffic {
  bytesIn = 0;
  recordsIn = 0;
  bytesOut = 0;
  recordsOut = 0;
  replicationBytesIn = 0;
  replicationBytesOut = 0;
  isrShrinks = 0;
  isrExpands = 0;

  add(other: Traffic): void {
    this.bytesIn += other.bytesIn;
    this.recordsIn += other.recordsIn;
    this.bytesOut += other.bytesOut;
    this.recordsOut += other.recordsOut;
    this.replicationBytesIn += other.replicationBytesIn;
    this.replicationBytesOut += other.replicationBytesOut;
    this.isrShrinks += other.isrShrinks;
    this.isrExpands += other.isrExpands;
  }

  countIsrChange(before: readonly number[], after: readonly number[]): void {
    if (before.some((nodeId) => !after.includes(nodeId))) this.isrShrinks++;
    if (after.some((nodeId) => !before.includes(nodeId))) this.isrExpands++;
  }

  countAppend(batch: Uint8Array): void {
    this.bytesIn += batch.length;
    if (!isControl(batch)) this.recordsIn += recordCountOf(batch);
  }

  countRead(sizeBytes: number, recordCount: number, isFollower: boolean): void {
    if (isFollower) this.replicationBytesOut += sizeBytes;
    else {
      this.bytesOut += sizeBytes;
      this.recordsOut += recordCount;
    }
  }
}
