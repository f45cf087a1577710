import { api } from "../api.ts";
import { array, arrayOf, errorCode, int32, int8, string, throttleMs } from "../schema.ts";

/** Preferred gives a partition to its first replica; unclean gives one that has no leader to any replica that is up. */
export const ElectionType = { PREFERRED: 0, UNCLEAN: 1 } as const;

export const ElectLeaders = api({
  name: "ElectLeaders",
  key: 43,
  versions: [0, 2],
  flexibleFrom: 2,
  request: {
    electionType: int8.since(1),
    topicPartitions: array({ topic: string, partitions: arrayOf(int32) }).nullable(),
    timeoutMs: int32.default(60000),
  },
  response: {
    throttleMs,
    error: errorCode.since(1),
    replicaElectionResults: array({
      topic: string,
      partitionResult: array({ partitionId: int32, error: errorCode, errorMessage: string.optional() }),
    }),
  },
});
