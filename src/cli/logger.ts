import { pino } from "pino";
import type { Logger } from "../base/logger.ts";
import type { BrokerSettings } from "../config/broker-settings.ts";

/** A line of pino's JSON as a line for people. */
export function asText(json: string): string {
  const { time, level, msg } = JSON.parse(json) as { time: string; level: string; msg: string };
  return `${new Date(time).toTimeString().slice(0, 8)} ${level.toUpperCase().padEnd(5)} ${msg}\n`;
}

/** Logs to standard output: text on a terminal, and otherwise one JSON object a line. */
export function createLogger(level: BrokerSettings["logger.level"]): Logger {
  const { stdout } = process;
  // A reader that has gone, as in `tailrace start | head -1`, must not take the broker with it.
  stdout.on("error", () => {});
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write: (json) => void stdout.write(stdout.isTTY ? asText(json) : json) },
  );
}
