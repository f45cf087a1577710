import { INT32_MAX } from "../base/bytes.ts";
import { canonicalAddress } from "../base/ip-address.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { honoured, type SettingTexts } from "./setting.ts";
import { int, splitList, type ValueType } from "./value-types.ts";

const count = int(0);

const countsByAddress: ValueType<ReadonlyMap<string, number>> = {
  kind: "string",
  expected: "a list of address:count, with IP addresses and no host names",
  parse(text) {
    const counts = new Map<string, number>();
    for (const item of splitList(text).filter(Boolean)) {
      const colon = item.lastIndexOf(":");
      const address = canonicalAddress(item.slice(0, Math.max(0, colon)).trim());
      const most = count.parse(item.slice(colon + 1));
      if (address === undefined || most === undefined) return undefined;
      counts.set(address, most);
    }
    return counts;
  },
  spell: (text) => text.trim(),
};

/** The rows of the broker's table that concern quotas and the number of connections. */
export const QUOTA_TABLE = {
  "max.connections": honoured(
    count,
    INT32_MAX,
    "The most connections at once. With a listener's prefix, it is a further limit for that listener.",
    { dynamic: true, perListener: true },
  ),
  "max.connections.per.ip": honoured(count, INT32_MAX, "The most connections from one address.", { dynamic: true }),
  "max.connections.per.ip.overrides": honoured(
    countsByAddress,
    "",
    "Addresses that have a limit of their own in place of max.connections.per.ip.",
    { dynamic: true },
  ),
  "max.connection.creation.rate": honoured(
    count,
    INT32_MAX,
    "The most new connections a second, and at least 1. With a listener's prefix, it is a further limit for that listener.",
    { dynamic: true, perListener: true },
  ),
  "quota.window.num": honoured(
    int(1),
    11,
    "A client that has been quiet may use its quota for this many windows, less one, at once.",
  ),
  "quota.window.size.seconds": honoured(
    int(1),
    1,
    "The length of a quota window, which is also the longest wait that request_percentage imposes.",
  ),
};

/** A stored limit that lets nobody in could never be taken back. */
export function checkLockout(settings: SettingTexts): Refusal | undefined {
  const shutOut = checkLetsIn(settings, "max.connections");
  if (shutOut !== undefined || count.parse(settings.get("max.connections.per.ip") ?? "") !== 0) return shutOut;
  const overrides = countsByAddress.parse(settings.get("max.connections.per.ip.overrides") ?? "");
  if ([...(overrides?.values() ?? [])].some((most) => most > 0)) return undefined;
  return new Refusal(
    Errors.INVALID_REQUEST,
    "max.connections.per.ip can be 0 only beside max.connections.per.ip.overrides that let some address in.",
  );
}

/** For a limit on connections that must leave a way in. */
export function checkLetsIn(settings: SettingTexts, name: string): Refusal | undefined {
  if (count.parse(settings.get(name) ?? "") !== 0) return undefined;
  return new Refusal(Errors.INVALID_REQUEST, `${name} cannot be stored as 0: nobody could connect to change it back.`);
}
