import type { Jobs } from "../../base/jobs.ts";
import type { MaybePromise } from "../../base/maybe-promise.ts";
import { MalformedError } from "../reader.ts";
import { baseOffsetOf, compressionOf, lastOffsetOf, maxTimestampOf, recordTimestampOf } from "./batch.ts";
import { Cursor } from "./cursor.ts";
import { INLINE_BYTES, runUnpacking, type UnpackingJob, unpackRecords } from "./pack.ts";

export interface FoundRecord {
  readonly offset: number;
  readonly timestampMs: number;
}

interface Query {
  readonly batch: Uint8Array;
  readonly timestampMs: number;
  readonly minOffset: number;
}

export const searchJob: UnpackingJob<Query, FoundRecord | "corrupt" | undefined> = {
  name: "search-batch",
  run(query) {
    const records = unpackRecords(query.batch, query.maxBytes);
    return typeof records === "string" ? records : search(records, query);
  },
};

/** The first record of one stored batch that is neither older nor earlier in the log. Fails if the batch is damaged. */
export function firstRecordAtOrAfter(
  batch: Uint8Array,
  timestampMs: number,
  minOffset: number,
  jobs: Jobs,
): MaybePromise<FoundRecord | undefined> {
  if (maxTimestampOf(batch) < timestampMs || lastOffsetOf(batch) < minOffset) return undefined;
  const query = { batch, timestampMs, minOffset };
  const inlineBytes = INLINE_BYTES[compressionOf(batch) ?? "none"];
  const records = batch.length > inlineBytes ? "too-large" : unpackRecords(batch, inlineBytes);
  return typeof records === "string" ? searchOffLoop(query, jobs) : search(records, query);
}

async function searchOffLoop(query: Query, jobs: Jobs): Promise<FoundRecord | undefined> {
  const found = await runUnpacking(jobs, searchJob, query);
  if (typeof found === "string") throw new MalformedError(`a batch cannot be decompressed (${found})`);
  return found;
}

function search(records: Uint8Array, query: Query): FoundRecord | undefined {
  const cursor = new Cursor(records);
  while (cursor.at < records.length) {
    const end = cursor.enterRecord();
    const timestampMs = recordTimestampOf(query.batch, cursor.signed());
    const offset = baseOffsetOf(query.batch) + cursor.signed();
    if (!(cursor.at < end && end <= records.length)) throw new MalformedError("a record has an impossible length");
    if (timestampMs >= query.timestampMs && offset >= query.minOffset) return { offset, timestampMs };
    cursor.at = end;
  }
  return undefined;
}
