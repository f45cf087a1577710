import { api } from "../api.ts";
import { array, arrayOf, bool, errorCode, int16, int32, int8, longArray, string, throttleMs, uuid } from "../schema.ts";

export const CREATED_TOPIC = {
  name: string,
  topicId: uuid.since(7),
  error: errorCode,
  errorMessage: string.optional(),
  topicConfigError: errorCode.since(5).tagged(0),
  numPartitions: int32.default(-1).since(5),
  replicationFactor: int16.default(-1).since(5),
  configs: array({
    name: string,
    value: string.nullable(),
    readOnly: bool,
    configSource: int8.default(-1),
    isSensitive: bool,
  })
    .nullable()
    .since(5),
};

export const CreateTopics = api({
  name: "CreateTopics",
  key: 19,
  versions: [2, 7],
  flexibleFrom: 5,
  request: {
    topics: array({
      name: string,
      numPartitions: int32,
      replicationFactor: int16,
      assignments: array({ partitionIndex: int32, brokerIds: arrayOf(int32) }),
      configs: array({ name: string, value: string.nullable() }),
    }),
    timeoutMs: int32.default(60000),
    validateOnly: bool,
  },
  response: {
    throttleMs,
    topics: longArray(CREATED_TOPIC),
  },
});
