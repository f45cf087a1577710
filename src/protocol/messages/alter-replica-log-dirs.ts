import { api } from "../api.ts";
import { array, arrayOf, errorCode, int32, string, throttleMs } from "../schema.ts";

export const AlterReplicaLogDirs = api({
  name: "AlterReplicaLogDirs",
  key: 34,
  versions: [1, 2],
  flexibleFrom: 2,
  request: { dirs: array({ path: string, topics: array({ name: string, partitions: arrayOf(int32) }) }) },
  response: {
    throttleMs,
    results: array({ topicName: string, partitions: array({ partitionIndex: int32, error: errorCode }) }),
  },
});
