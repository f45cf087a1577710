import type { EtcdAccess } from "../base/key-value.ts";
import { honoured, type ValuesOf } from "./setting.ts";
import { anyText, bool, int, list, password, where } from "./value-types.ts";

const ENDPOINT = /^(https?:\/\/)?([\w.-]+|\[[\da-f:.]+\]):\d{1,5}\/?$/i;
const isEndpoint = (text: string): boolean => ENDPOINT.test(text) && URL.canParse(urlOf(text, "http"));
const urlOf = (text: string, scheme: string): string => (text.includes("://") ? text : `${scheme}://${text}`);

export const ETCD_TABLE = {
  "etcd.endpoints": honoured(
    // A URL that is refused may have a password in it.
    {
      ...list("a list of host:port, each with or without http:// or https://", (items) => items.every(isEndpoint)),
      isSecret: true,
    },
    null,
    "The etcd members through which brokers form a cluster. Unset, the broker is on its own.",
  ),
  "etcd.prefix": honoured(
    {
      ...where(anyText, "a path such as /kafka/main", (path) => /^\/?[\w.-]+(\/[\w.-]+)*\/?$/.test(path)),
      freeText: false,
    },
    "/tailrace",
    "What this cluster's keys in etcd begin with.",
  ),
  "etcd.ssl.ca.location": honoured(
    anyText,
    null,
    "A PEM file of the authorities that vouch for etcd. Unset, Node's own.",
  ),
  "etcd.ssl.certificate.location": honoured(anyText, null, "A PEM file of the certificate that is shown to etcd."),
  "etcd.ssl.key.location": honoured(anyText, null, "A PEM file of that certificate's key, not encrypted."),
  "etcd.username": honoured(anyText, null, "The etcd user to sign in as."),
  "etcd.password": honoured(password, null, "That user's password."),
  "etcd.compaction.enable": honoured(
    bool,
    true,
    "Whether brokers compact etcd's history, which is shared by all its users. If not, something else must.",
  ),
  "broker.session.timeout.ms": honoured(
    int(100, 3_600_000),
    3000,
    "How long a broker's lease lasts, and so how long a cluster waits for one that has gone silent.",
  ),
};

type EtcdSettings = ValuesOf<typeof ETCD_TABLE>;

export interface SharedStoreSettings {
  readonly access: EtcdAccess;
  /** With no slash at its end. */
  readonly prefix: string;
  readonly leaseMs: number;
  readonly compacts: boolean;
}

const PAIRS = [
  ["etcd.ssl.certificate.location", "etcd.ssl.key.location"],
  ["etcd.username", "etcd.password"],
] as const;

/** Undefined for a lone broker. */
export function sharedStoreSettings(
  settings: EtcdSettings,
  refuse: (setting: keyof EtcdSettings, problem: string) => never,
): SharedStoreSettings | undefined {
  if (!settings["etcd.endpoints"]?.length) return undefined;
  for (const [first, second] of PAIRS) {
    if (!settings[first] === !settings[second]) continue;
    refuse(settings[first] ? first : second, `${first} and ${second} must be set together.`);
  }
  const caFile = settings["etcd.ssl.ca.location"] || null;
  const certificateFile = settings["etcd.ssl.certificate.location"] || null;
  const given = settings["etcd.endpoints"].map((text) => text.toLowerCase().replace(/\/$/, ""));
  const isSecure = caFile !== null || certificateFile !== null || given.some((text) => text.startsWith("https://"));
  if (isSecure && given.some((text) => text.startsWith("http://"))) {
    refuse("etcd.endpoints", "etcd.endpoints has an http:// address, but other settings ask for TLS.");
  }
  const name = settings["etcd.username"];
  return {
    access: {
      endpoints: given.map((text) => urlOf(text, isSecure ? "https" : "http")),
      caFile,
      certificateFile,
      keyFile: settings["etcd.ssl.key.location"] || null,
      user: name ? { name, password: settings["etcd.password"]! } : undefined,
    },
    prefix: settings["etcd.prefix"].replace(/\/$/, ""),
    leaseMs: settings["broker.session.timeout.ms"],
    compacts: settings["etcd.compaction.enable"],
  };
}
