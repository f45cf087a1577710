// The host of an ACL: "*", an address, or a CIDR range (KIP-1276).
import { createRequire } from "node:module";
import type Addresses from "ipaddr.js";
import { WILDCARD } from "../../protocol/acls.ts";

export type HostMatcher = (host: string) => boolean;

type Range = [Addresses.IPv4 | Addresses.IPv6, number];

let library: typeof Addresses | undefined;
const addresses = (): typeof Addresses => (library ??= createRequire(import.meta.url)("ipaddr.js") as typeof Addresses);

const EVERY_HOST: HostMatcher = () => true;

/** Undefined unless it is a CIDR range. IPv4 clients are known by IPv4 addresses, so a mapped range would hold none. */
export function rangeOf(text: string): Range | undefined {
  const { IPv4, IPv6 } = addresses();
  if (IPv4.isValidCIDRFourPartDecimal(text)) return IPv4.parseCIDR(text);
  const range = IPv6.isValidCIDR(text) ? IPv6.parseCIDR(text) : undefined;
  return range?.[0].isIPv4MappedAddress() ? undefined : range;
}

/** Addresses are compared by value: Java and Node write the same IPv6 address differently. */
export function hostMatcher(pattern: string): HostMatcher {
  if (pattern === WILDCARD) return EVERY_HOST;
  const range = pattern.includes("/") ? rangeOf(pattern) : pattern.includes(":") ? onlyAddress(pattern) : undefined;
  if (range === undefined) return (host) => host === pattern;
  let lastHost: string | undefined;
  let isInside = false;
  return (host) => {
    if (host !== lastHost) isInside = holds(range, (lastHost = host));
    return isInside;
  };
}

function onlyAddress(text: string): Range | undefined {
  if (!addresses().IPv6.isValid(text)) return undefined;
  const address = addresses().process(text);
  return [address, address.kind() === "ipv4" ? 32 : 128];
}

function holds(range: Range, host: string): boolean {
  if (!addresses().isValid(host)) return false;
  const address = addresses().process(host);
  return address.kind() === range[0].kind() && address.match(range);
}
