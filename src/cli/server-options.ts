// What the commands that run or tend brokers have in common.
import { type Command, InvalidArgumentError } from "commander";
import { StartError } from "../base/errors.ts";
import type { ValueType } from "../config/value-types.ts";

export interface SettingOptions {
  readonly config?: string;
  readonly override?: Record<string, string>;
}

export function withSettings(command: Command): Command {
  return command
    .option("--config <file>", "a properties file, such as Kafka's server.properties")
    .option("--override <key=value>", "a setting; may be repeated", addOverride);
}

export function parsedAs<T>(type: ValueType<T>): (text: string) => T {
  return (text) => {
    const value = type.parse(text);
    if (value === undefined) throw new InvalidArgumentError(`It must be ${type.expected}.`);
    return value;
  };
}

function addOverride(text: string, earlier: Record<string, string> | undefined): Record<string, string> {
  const equals = text.indexOf("=");
  if (equals < 1) throw new InvalidArgumentError("It must be key=value.");
  return { ...earlier, [text.slice(0, equals).trim()]: text.slice(equals + 1) };
}

/** Repeats are ignored: under `npm start`, one Ctrl-C arrives twice. */
export function stopSignal(names = ["SIGTERM", "SIGINT"]): AbortSignal {
  const controller = new AbortController();
  for (const name of names) process.on(name, () => controller.abort(name));
  return controller.signal;
}

/** Takes the exit code from the work. A `StartError` is one line on standard error, and code 1. */
export async function exitWith(work: Promise<number>): Promise<void> {
  try {
    process.exitCode = await work;
  } catch (error) {
    if (!(error instanceof StartError)) throw error;
    process.stderr.write(`${error.message}\n`);
    process.exitCode = 1;
  }
}

export function say(line: string): void {
  process.stdout.write(`${line}\n`);
}
