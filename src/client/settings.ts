import type { Address } from "../base/address.ts";
import { INT32_MAX } from "../base/bytes.ts";
import type { Host } from "../base/host.ts";
import { parseAddresses } from "./address.ts";
import type { Connection, ConnectionOptions, Wires } from "./connection.ts";
import { invalidArgument } from "./errors.ts";
import { type Security, securityOf, type SecurityOptions } from "./security/security.ts";

/** All that a client knows of the world. */
export interface ClientHost extends Wires, Pick<Host, "randomBytes" | "readUrl"> {
  /** Takes the place of `Connection.open`. */
  readonly open?: (address: Address, options: ConnectionOptions) => Promise<Connection>;
}

export interface ClientOptions extends SecurityOptions {
  /** Brokers to ask for the rest, as `"host:port"`: one, an array, or several with commas between them. */
  readonly bootstrap: string | readonly string[];
  /** Shown in brokers' logs and groups' descriptions. By default, "tailrace". */
  readonly clientId?: string;
  /** By default, 10 s. */
  readonly connectTimeoutMs?: number;
  /** How long a broker may take over one request before its connection is given up. By default, 30 s. */
  readonly requestTimeoutMs?: number;
  /** How long a call goes on retrying. By default, 30 s. Records have their producer's `deliveryTimeoutMs`. */
  readonly retryTimeoutMs?: number;
  /** How long a topic's layout is trusted while nothing fails. By default, 5 minutes. */
  readonly metadataMaxAgeMs?: number;
}

export type ClientSettings = Required<Omit<ClientOptions, "bootstrap" | keyof SecurityOptions>> & {
  readonly bootstrap: readonly Address[];
  readonly security: Security;
};

export function clientSettings(host: ClientHost, options: ClientOptions): ClientSettings {
  if (!options?.bootstrap) throw invalidArgument('A client needs bootstrap, such as { bootstrap: "localhost:9092" }.');
  const settings = {
    bootstrap: parseAddresses(options.bootstrap),
    clientId: options.clientId ?? "tailrace",
    connectTimeoutMs: integerOption("connectTimeoutMs", options.connectTimeoutMs, 10_000, 1),
    requestTimeoutMs: integerOption("requestTimeoutMs", options.requestTimeoutMs, 30_000, 1),
    retryTimeoutMs: integerOption("retryTimeoutMs", options.retryTimeoutMs, 30_000),
    metadataMaxAgeMs: integerOption("metadataMaxAgeMs", options.metadataMaxAgeMs, 300_000, 1),
  };
  refuseUnknownOptions("A client", options, { ...settings, tls: true, sasl: true });
  return { ...settings, security: securityOf(host, options) };
}

/** For a request that a broker answers at once, so that one which does not is given up sooner than usual. */
export function lookupTimeoutOf(settings: ClientSettings): number {
  return Math.min(settings.connectTimeoutMs, settings.requestTimeoutMs);
}

export function integerOption(
  name: string,
  value: number | undefined,
  fallback: number,
  min = 0,
  max = INT32_MAX,
): number {
  if (value === undefined) return fallback;
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw invalidArgument(`${name} must be a whole number from ${min} to ${max}, not ${String(value)}.`);
}

export function choiceOption<T>(name: string, value: T | undefined, fallback: T, choices: readonly T[]): T {
  if (value === undefined) return fallback;
  if (choices.includes(value)) return value;
  const listed = choices.map((choice) => JSON.stringify(choice)).join(", ");
  throw invalidArgument(`${name} must be one of ${listed}, not ${JSON.stringify(value)}.`);
}

/** An option that is misspelt, or meant for another client, would otherwise do nothing in silence. */
export function refuseUnknownOptions(owner: string, options: object, settings: object): void {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(settings, name));
  if (unknown === undefined) return;
  throw invalidArgument(`${owner} has no option ${unknown}. It has ${Object.keys(settings).join(", ")}.`);
}
