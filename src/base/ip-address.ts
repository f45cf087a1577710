const IPV4 = /^(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?!$)|$)){4}$/;
const MAPPED_IPV4 = /^::ffff:([\da-f]{1,4}):([\da-f]{1,4})$/;

/** The address as a socket reports it, or undefined if the text is no IP address. IPv6 may be in brackets. */
export function canonicalAddress(text: string): string | undefined {
  if (IPV4.test(text)) return text;
  const bare = /^\[.*\]$/.test(text) ? text.slice(1, -1) : text;
  if (!/^[\da-f:.]+$/i.test(bare) || !URL.canParse(`tcp://[${bare}]`)) return undefined;
  const address = new URL(`tcp://[${bare}]`).hostname.slice(1, -1);
  const groups = MAPPED_IPV4.exec(address)?.slice(1);
  return groups?.flatMap((group) => [parseInt(group, 16) >> 8, parseInt(group, 16) & 0xff]).join(".") ?? address;
}
