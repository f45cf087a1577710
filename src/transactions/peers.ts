import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import type { ErrorCode } from "../protocol/errors.ts";
import type { AddPartitionsToTxn } from "../protocol/messages/add-partitions-to-txn.ts";
import type { WriteTxnMarkers } from "../protocol/messages/write-txn-markers.ts";

export type MarkersRequest = RequestOf<typeof WriteTxnMarkers>;
export type MarkersResponse = ResponseOf<typeof WriteTxnMarkers>;
export type Addition = RequestOf<typeof AddPartitionsToTxn>["transactions"][number];
export type AdditionResults = NonNullable<ResponseOf<typeof AddPartitionsToTxn>["resultsByTopicV3AndBelow"]>;

/** What transactions ask of a broker, which may be this one. A call rejects if that broker does not answer in time. */
export interface Peers {
  /** From a coordinator to a partition's leader. */
  writeTxnMarkers(brokerId: number, request: MarkersRequest): Promise<MarkersResponse>;
  /** From a partition's leader to a coordinator: one transaction of the request's batched form. */
  addPartitionsToTxn(brokerId: number, addition: Addition): Promise<AdditionResults>;
}

export function resultsOf(
  topics: Addition["topics"],
  errorOf: (name: string, index: number) => ErrorCode,
): AdditionResults {
  return topics.map(({ name, partitions }) => ({
    name,
    resultsByPartition: partitions.map((index) => ({ partitionIndex: index, partitionError: errorOf(name, index) })),
  }));
}
