import { TailraceError, type TailraceErrorCode } from "../../client/errors.ts";
import { CommandError } from "./status.ts";

const ADVICE: Partial<Record<TailraceErrorCode, string>> = {
  GROUP_ID_NOT_FOUND: "there is no such group; `tailrace groups list` shows those that exist",
  LOG_DIR_NOT_FOUND: "it has no such directory; `tailrace log-dirs` shows those that it has",
  NON_EMPTY_GROUP: "it has members, so stop its consumers first",
  TOPIC_ALREADY_EXISTS: "it exists already; --if-not-exists accepts that",
  UNKNOWN_TOPIC_OR_PARTITION: "it does not exist; `tailrace topics list` shows the topics",
};
const NAME_RULE = "a name is 1 to 249 letters, digits, dots, dashes or underscores, and not that of an internal topic";

/** One line for a failure that is no bug of ours. Anything else is thrown on. */
export function explain(error: unknown): string {
  if (error instanceof CommandError) return error.message;
  if (!(error instanceof TailraceError)) throw error;
  const { code, message } = error;
  if (code === "CONNECTION_FAILED") return `${message} Start a broker there, or name another with --bootstrap-server.`;
  if (code === "DELIVERY_TIMED_OUT" && error.retriable && error.cause !== undefined) return explain(error.cause);
  const at = message.indexOf(`: ${code}`);
  if (at < 0) return message;
  // The broker's own words say more than the name of its code.
  const detail = /^ \((.*?)\.?\)\.$/s.exec(message.slice(at + code.length + 2))?.[1];
  const reason = ADVICE[code] ?? detail ?? (code === "INVALID_TOPIC_EXCEPTION" ? NAME_RULE : undefined);
  return reason === undefined ? message : `${message.slice(0, at)}: ${reason}.`;
}
