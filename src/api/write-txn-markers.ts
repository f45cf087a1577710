import { Errors } from "../protocol/errors.ts";
import { WriteTxnMarkers } from "../protocol/messages/write-txn-markers.ts";
import { writeMarkers } from "../transactions/marker-writing.ts";
import { serve } from "./handler.ts";

/** It comes from another broker's coordinator, or from an operator who aborts a hung transaction (KIP-664). */
export const writeTxnMarkers = serve(
  WriteTxnMarkers,
  { judges: ["alter cluster", "cluster-action cluster"] },
  (request, services, _, access) => {
    if (access.holds("alter cluster") || access.may("cluster-action cluster")) return writeMarkers(request, services);
    const error = Errors.CLUSTER_AUTHORIZATION_FAILED;
    return {
      markers: request.markers.map(({ producerId, topics }) => ({
        producerId,
        topics: topics.map(({ name, partitionIndexes }) => ({
          name,
          partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex, error })),
        })),
      })),
    };
  },
);
