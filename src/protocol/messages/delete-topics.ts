import { api } from "../api.ts";
import { array, arrayOf, errorCode, int32, string, throttleMs, uuid } from "../schema.ts";

export const DeleteTopics = api({
  name: "DeleteTopics",
  key: 20,
  versions: [1, 6],
  flexibleFrom: 4,
  request: {
    topics: array({ name: string.optional(), topicId: uuid }).since(6),
    topicNames: arrayOf(string).until(5),
    timeoutMs: int32,
  },
  response: {
    throttleMs,
    responses: array({
      name: string.nullable(6),
      topicId: uuid.since(6),
      error: errorCode,
      errorMessage: string.optional().since(5),
    }),
  },
});
