import type { Logger } from "../base/logger.ts";
import { checkEdits, type Edit } from "../config/alter.ts";
import { quoted } from "../config/setting.ts";
import { Operation } from "../protocol/config-codes.ts";
import { Errors, Refusal } from "../protocol/errors.ts";

const LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];

const ONLY_SET = new Refusal(Errors.INVALID_REQUEST, "The level of the root logger can only be set.");
const NO_LOG = new Refusal(Errors.INVALID_REQUEST, "An embedded broker keeps no log.");

/** KIP-412. The level is this process's own, and is not stored. */
export function changeLogLevel(edits: readonly Edit[], validateOnly: boolean, logger: Logger): Refusal | undefined {
  const refusal = checkEdits(edits) ?? edits.map(checkEdit).find((it) => it !== undefined);
  if (refusal !== undefined) return refusal;
  if (logger.level === undefined) return NO_LOG;
  const level = edits[0]?.value;
  if (validateOnly || typeof level !== "string") return undefined;
  // Said first, as the new level may hide it.
  logger.warn(`A client set the log level to ${level}, until the next start.`);
  logger.level = level.toLowerCase();
  return undefined;
}

function checkEdit({ name, value, configOperation }: Edit): Refusal | undefined {
  if (name !== "root") return new Refusal(Errors.INVALID_CONFIG, `The only logger is root, not ${quoted(name)}.`);
  if (configOperation !== Operation.SET) return ONLY_SET;
  if (value !== null && LEVELS.includes(value)) return undefined;
  return new Refusal(Errors.INVALID_CONFIG, `A log level is one of ${LEVELS.join(", ")}.`);
}
