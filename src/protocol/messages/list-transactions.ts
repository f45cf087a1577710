import { api } from "../api.ts";
import { array, arrayOf, errorCode, int64, string, throttleMs } from "../schema.ts";

export const ListTransactions = api({
  name: "ListTransactions",
  key: 66,
  versions: [0, 2],
  flexibleFrom: 0,
  request: {
    stateFilters: arrayOf(string),
    producerIdFilters: arrayOf(int64),
    durationFilter: int64.default(-1).since(1),
    transactionalIdPattern: string.optional().since(2),
  },
  response: {
    throttleMs,
    error: errorCode,
    unknownStateFilters: arrayOf(string),
    transactionStates: array({ transactionalId: string, producerId: int64, transactionState: string }),
  },
});
