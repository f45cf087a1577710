import { type Address, formatAddress } from "../base/address.ts";
import { anyText, int, list, splitList, where } from "./value-types.ts";

export interface NamedAddress extends Address {
  /** In upper case. */
  readonly name: string;
}

export const SECURITY_PROTOCOLS = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] as const;
export type SecurityProtocol = (typeof SECURITY_PROTOCOLS)[number];

export const usesTls = (protocol: SecurityProtocol): boolean => protocol.endsWith("SSL");
export const usesSasl = (protocol: SecurityProtocol): boolean => protocol.startsWith("SASL");

export const PORT = int(0, 65_535);

export function parseListener(text: string): NamedAddress | undefined {
  const [, name, bracketed, bare, port] = /^([\w.-]+):\/\/(?:\[([\w.:%-]+)\]|([\w.:%-]*)):(\d{1,5})$/.exec(text) ?? [];
  if (name === undefined || PORT.parse(port!) === undefined) return undefined;
  return { name: name.toUpperCase(), host: bracketed ?? bare!, port: Number(port) };
}

export function isLoopback(host: string): boolean {
  return /^(localhost|::1|(::ffff:)?127(\.\d+){3})$/i.test(host);
}

export function formatListener(listener: NamedAddress): string {
  return `${listener.name}://${formatAddress(listener)}`;
}

/** Security protocols by listener name, both in upper case. */
export function parseProtocolMap(text: string): Map<string, SecurityProtocol> | undefined {
  const protocols = new Map<string, SecurityProtocol>();
  for (const pair of splitList(text.toUpperCase())) {
    const [, name, protocol] = /^([\w.-]+)\s*:\s*((?:SASL_)?(?:PLAINTEXT|SSL))$/.exec(pair) ?? [];
    if (name === undefined || protocols.has(name)) return undefined;
    protocols.set(name, protocol as SecurityProtocol);
  }
  return protocols;
}

export const listenerList = list("a list of NAME://host:port", (items) =>
  items.every((item) => parseListener(item) !== undefined),
);

export const protocolMap = where(
  { ...anyText, freeText: false },
  "a list of NAME:PROTOCOL, with each name once and protocols among PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL",
  (text) => parseProtocolMap(text) !== undefined,
);
