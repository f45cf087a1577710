import { api } from "../api.ts";
import { errorCode, int16, int64, string, throttleMs } from "../schema.ts";

export const AddOffsetsToTxn = api({
  name: "AddOffsetsToTxn",
  key: 25,
  versions: [0, 4],
  flexibleFrom: 3,
  request: { transactionalId: string, producerId: int64, producerEpoch: int16, groupId: string },
  response: { throttleMs, error: errorCode },
});
