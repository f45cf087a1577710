import type { Address } from "../base/address.ts";
import { invalidArgument } from "./errors.ts";

const DEFAULT_PORT = 9092;

/** Takes `host:port` and `[v6]:port`, in an array or with commas between them. */
export function parseAddresses(list: string | readonly string[]): Address[] {
  const texts = [list].flat().flatMap((text) => String(text).split(","));
  const addresses = texts.filter((text) => text.trim() !== "").map((text) => parseAddress(text.trim()));
  if (addresses.length === 0) throw invalidArgument("bootstrap names no broker.");
  return addresses;
}

function parseAddress(text: string): Address {
  const [, v6, name, digits] = /^(?:\[([^\]\s]+)\]|([^:/[\]\s]+))(?::(\d+))?$/.exec(text) ?? [];
  const host = v6 ?? name;
  const port = Number(digits ?? DEFAULT_PORT);
  if (host === undefined || port < 1 || port > 0xffff) {
    throw invalidArgument(`"${text}" is not a broker's address. Write it as host:port.`);
  }
  return { host, port };
}
