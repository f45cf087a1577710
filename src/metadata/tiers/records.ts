import { array, bool, bytes, int32, int64, uuid, type Written } from "../../protocol/schema.ts";

const partition = { topicId: uuid, partition: int32 };

/** The records of tiered storage, with their stored type numbers and fields. */
export const TIER_RECORDS = {
  /** Names the object by which a broker knows that it has the cluster's store. */
  "tier-store": [30, { storeId: uuid }],
  /** Only snapshots have it. Otherwise the generation rises whenever the topic's tiering is turned off. */
  "tier-generation": [31, { topicId: uuid, generation: int32 }],
  "tier-segments": [32, { ...partition, rows: bytes, epochs: array({ epoch: int32, startOffset: int64 }) }],
  "tier-start": [33, { ...partition, startOffset: int64 }],
  /** A generation whose objects are to be deleted or, once `isSwept`, have been. */
  "tier-discard": [34, { topicId: uuid, generation: int32, isSwept: bool }],
} as const;

type Types = typeof TIER_RECORDS;

export type TierRecord = { [Type in keyof Types]: { type: Type } & Written<Types[Type][1]> }[keyof Types];

export function isTierRecord(record: { type: string }): record is TierRecord {
  return record.type in TIER_RECORDS;
}
