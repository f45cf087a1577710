// How a command on the client is declared.
import type { Command, CommandOptions } from "commander";
import { printable } from "../text.ts";
import { durationMs } from "./arguments.ts";
import { type CommonFlags, runSession, type Session } from "./session.ts";
import { Status } from "./status.ts";

/** A command that only holds others. */
export function group(parent: Command, name: string, description: string, options?: CommandOptions): Command {
  return parent
    .command(name, options)
    .description(description)
    .configureOutput({ outputError: (text, write) => write(text.split("\n").map(printable).join("\n")) })
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? Status.OK : Status.MISUSED));
}

/** `run` gets the session, then the command's arguments, then its flags. It may return an exit status. */
export function command<Args extends unknown[]>(
  parent: Command,
  usage: string,
  description: string,
  run: (session: Session, ...args: Args) => Promise<number | void>,
  options?: CommandOptions,
): Command {
  const declared = group(parent, usage, description, options);
  return declared
    .optionsGroup("Common options:")
    .option("-b, --bootstrap-server <host:port>", "a broker, or several with commas (default: localhost:9092)")
    .option("--command-config <file>", "a Kafka client.properties, for TLS and SASL")
    .option("--timeout <time>", "how long to keep trying a request (default: 15s)", durationMs)
    .option("--json", "print JSON, for scripts")
    .helpOption("-h, --help", "print this")
    .optionsGroup("Options:")
    .action((...args) => runSession(declared.opts<CommonFlags>(), (session) => run(session, ...(args as Args))));
}
