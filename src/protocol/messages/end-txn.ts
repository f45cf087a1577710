import { api } from "../api.ts";
import { bool, errorCode, int16, int64, string, throttleMs } from "../schema.ts";

export const EndTxn = api({
  name: "EndTxn",
  key: 26,
  versions: [0, 5],
  flexibleFrom: 3,
  request: { transactionalId: string, producerId: int64, producerEpoch: int16, committed: bool },
  response: {
    throttleMs,
    error: errorCode,
    producerId: int64.default(-1).since(5),
    producerEpoch: int16.default(-1).since(5),
  },
});
