import { api } from "../api.ts";
import { array, errorCode, int16, int32, int64, records, string, struct, throttleMs, uuid } from "../schema.ts";

export const Produce = api({
  name: "Produce",
  key: 0,
  versions: [3, 13],
  flexibleFrom: 9,
  request: {
    transactionalId: string.optional(),
    acks: int16,
    timeoutMs: int32,
    topicData: array({
      name: string.until(12),
      topicId: uuid.since(13),
      partitionData: array({ index: int32, records: records.nullable() }),
    }),
  },
  response: {
    responses: array({
      name: string.until(12),
      topicId: uuid.since(13),
      partitionResponses: array({
        index: int32,
        error: errorCode,
        baseOffset: int64,
        logAppendTimeMs: int64.default(-1),
        logStartOffset: int64.default(-1).since(5),
        recordErrors: array({ batchIndex: int32, batchIndexErrorMessage: string.optional() }).since(8),
        errorMessage: string.optional().since(8),
        currentLeader: struct({ leaderId: int32.default(-1), leaderEpoch: int32.default(-1) })
          .since(10)
          .tagged(0),
      }),
    }),
    throttleMs,
    nodeEndpoints: array({ nodeId: int32, host: string, port: int32, rack: string.optional() }).since(10).tagged(0),
  },
});
