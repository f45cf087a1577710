import { api } from "../api.ts";
import { errorCode, int16, int32, int64, string, throttleMs } from "../schema.ts";

export const InitProducerId = api({
  name: "InitProducerId",
  key: 22,
  versions: [0, 5],
  flexibleFrom: 2,
  request: {
    transactionalId: string.nullable(),
    transactionTimeoutMs: int32,
    producerId: int64.default(-1).since(3),
    producerEpoch: int16.default(-1).since(3),
  },
  response: { throttleMs, error: errorCode, producerId: int64.default(-1), producerEpoch: int16 },
});
