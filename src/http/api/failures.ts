import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { TailraceError, TailraceErrorCode } from "../../client/errors.ts";

const STATUSES: Partial<Record<TailraceErrorCode, ContentfulStatusCode>> = {
  UNKNOWN_TOPIC_OR_PARTITION: 404,
  GROUP_ID_NOT_FOUND: 404,
  TOPIC_ALREADY_EXISTS: 409,
  NON_EMPTY_GROUP: 409,
  REASSIGNMENT_IN_PROGRESS: 409,
  MESSAGE_TOO_LARGE: 413,
  RECORD_LIST_TOO_LARGE: 413,
  THROTTLING_QUOTA_EXCEEDED: 429,
  UNKNOWN_SERVER_ERROR: 500,
  MALFORMED_RESPONSE: 502,
  ABORTED: 503,
  CLOSED: 503,
  DELIVERY_TIMED_OUT: 503,
};

/** What a retry will not mend, and nothing else explains, is a mistake in the request. */
export function statusOf({ code, retriable }: TailraceError): ContentfulStatusCode {
  if (code.endsWith("_AUTHORIZATION_FAILED")) return 403;
  return STATUSES[code] ?? (retriable ? 503 : 400);
}
