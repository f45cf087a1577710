// The host of an ACL: "*", an address, or a CIDR range (KIP-1276).
import { createRequire } from "node:module";
import type Addresses from "ipaddr.js";
import { type Acl, WILDCARD } from "../../protocol/acls.ts";

export type HostMatcher = (host: string) => boolean;

type Range = [Addresses.IPv4 | Addresses.IPv6, number];

let library: typeof Addresses | undefined;
const addresses = (): typeof Addresses => (library ??= createRequire(import.meta.url)("ipaddr.js") as typeof Addresses);

/** The kernel no longer tells the address of a connection that has been reset, though its requests can still be read. */
const UNKNOWN_HOST = "";

const EVERY_HOST: HostMatcher = () => true;

/** Undefined unless it is a CIDR range. IPv4 clients are known by IPv4 addresses, so a mapped range would hold none. */
export function rangeOf(text: string): Range | undefined {
  const { IPv4, IPv6 } = addresses();
  if (IPv4.isValidCIDRFourPartDecimal(text)) return IPv4.parseCIDR(text);
  const range = IPv6.isValidCIDR(text) ? IPv6.parseCIDR(text) : undefined;
  return range?.[0].isIPv4MappedAddress() ? undefined : range;
}

/** A client whose address is unknown may be any, so it comes under every denial, and under no grant to some hosts. */
export function hostMatcher({ host: pattern, permission }: Pick<Acl, "host" | "permission">): HostMatcher {
  if (pattern === WILDCARD) return EVERY_HOST;
  const matches = addressMatcher(pattern);
  return (host) => (host === UNKNOWN_HOST ? permission === "deny" : matches(host));
}

/** Addresses are compared by value: Java and Node write the same IPv6 address differently. */
function addressMatcher(pattern: string): HostMatcher {
  const range = pattern.includes("/") ? rangeOf(pattern) : pattern.includes(":") ? onlyAddress(pattern) : undefined;
  if (range === undefined) return (host) => host === pattern;
  return (host) => holds(range, host);
}

function onlyAddress(text: string): Range | undefined {
  if (!addresses().IPv6.isValid(text)) return undefined;
  const address = addresses().process(text);
  return [address, address.kind() === "ipv4" ? 32 : 128];
}

/** One client is usually held against many ranges in a row. */
let last: { readonly host: string; readonly address: Range[0] | undefined } | undefined;

function holds(range: Range, host: string): boolean {
  if (last?.host !== host) last = { host, address: addresses().isValid(host) ? addresses().process(host) : undefined };
  const { address } = last;
  return address?.kind() === range[0].kind() && address.match(range);
}
