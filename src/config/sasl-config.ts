import { type InitialUser, parseInitialUsers } from "../security/sasl/initial-users.ts";
import type { KeySetSettings } from "../security/sasl/key-set.ts";
import type { SaslOptions } from "../security/sasl/login-options.ts";
import {
  JAAS,
  jaasOf,
  LOGIN_MODULES,
  loginOf,
  providerTlsOf,
  type SettingSource,
} from "../security/sasl/login-settings.ts";
import { isMechanism, type Mechanism, MECHANISMS, type ScramMechanism } from "../security/sasl/mechanisms.ts";
import type { TokenRules } from "../security/sasl/token-verifier.ts";
import type { BrokerSettings } from "./broker-settings.ts";
import { givenLayers } from "./layers.ts";
import { prefixed, settingsForListener, splitListenerSetting } from "./listener-settings.ts";
import { usesSasl } from "./listener-syntax.ts";
import { SASL_TABLE } from "./sasl-settings.ts";
import { quoted, type SettingTexts } from "./setting.ts";
import type { ListenerConfig } from "./static-config.ts";

export type MechanismConfig = { readonly maxSessionMs: number } & (
  | { readonly name: "PLAIN"; readonly passwords: ReadonlyMap<string, string> }
  | { readonly name: ScramMechanism }
  | { readonly name: "OAUTHBEARER"; readonly keys: KeySetSettings; readonly rules: TokenRules }
);

export interface SaslListener {
  readonly name: string;
  readonly mechanisms: readonly MechanismConfig[];
  readonly maxUnauthenticatedBytes: number;
  readonly timeoutMs: number;
  readonly failureDelayMs: number;
}

export interface SaslConfig {
  readonly listeners: readonly SaslListener[];
  readonly initialUsers: readonly InitialUser[];
  /** Undefined for a lone broker, and where the listener between brokers has no SASL. */
  readonly peerLogin: SaslOptions | undefined;
}

type Refuse = (setting: string, problem: string) => never;

interface Basis {
  readonly given: SettingTexts;
  readonly broker: BrokerSettings;
  readonly listeners: readonly ListenerConfig[];
  readonly interBrokerListener: ListenerConfig;
  readonly sharedStore: object | undefined;
}

const ENABLED = "sasl.enabled.mechanisms";
const BETWEEN_BROKERS = "sasl.mechanism.inter.broker.protocol";
const INITIAL_USERS = "sasl.scram.initial.users";
const USER = "user_";

/** Undefined if the broker has nothing to do with SASL. */
export function saslConfigOf(basis: Basis, refuse: Refuse): SaslConfig | undefined {
  const { given, broker } = basis;
  const initialUsers = parseInitialUsers(broker[INITIAL_USERS] ?? "");
  if (typeof initialUsers === "string") return refuse(INITIAL_USERS, `${INITIAL_USERS} ${initialUsers}.`);
  const listeners = basis.listeners.flatMap(({ name, protocol }) =>
    usesSasl(protocol) ? saslListener(given, name, refuse) : [],
  );
  if (listeners.length + initialUsers.length === 0) return undefined;
  const between = listeners.find(({ name }) => name === basis.interBrokerListener.name);
  if (between === undefined || basis.sharedStore === undefined)
    return { listeners, initialUsers, peerLogin: undefined };
  const offered = between.mechanisms.map(({ name }) => name);
  const mechanism =
    offered.find((name) => name === broker[BETWEEN_BROKERS].toUpperCase()) ??
    refuse(
      BETWEEN_BROKERS,
      `${BETWEEN_BROKERS} is ${quoted(broker[BETWEEN_BROKERS])}, but brokers reach each other on the listener ` +
        `${between.name}, which offers ${offered.join(", ")}.`,
    );
  return { listeners, initialUsers, peerLogin: loginOf(sourceFor(given, between.name, mechanism, refuse), mechanism) };
}

/** Names the SASL settings that reach no listener, or no mechanism that is on. */
export function idleSaslNotices(given: SettingTexts, sasl: SaslConfig | undefined): string[] {
  const reached = new Set([INITIAL_USERS]);
  for (const { name, mechanisms } of sasl?.listeners ?? []) {
    for (const setting of Object.keys(SASL_TABLE)) {
      for (const mechanism of mechanisms) for (const key of keysFor(name, mechanism.name, setting)) reached.add(key);
    }
  }
  const idle = [...given.keys()].filter(
    (name) => Object.hasOwn(SASL_TABLE, splitListenerSetting(name)?.setting ?? name) && !reached.has(name),
  );
  return idle.length === 0
    ? []
    : [`These settings reach no SASL listener or mechanism that is on: ${idle.join(", ")}.`];
}

/** The strongest first. */
function keysFor(listener: string, mechanism: Mechanism, setting: string): string[] {
  return [prefixed(listener, `${mechanism.toLowerCase()}.${setting}`), prefixed(listener, setting), setting];
}

/** A message names the key that was given, or else the one to give. */
function sourceFor(given: SettingTexts, listener: string, mechanism: Mechanism, refuse: Refuse): SettingSource {
  const keyOf = (setting: string): string => {
    const keys = keysFor(listener, mechanism, setting);
    return keys.find((key) => given.has(key)) ?? (setting === JAAS ? keys[0]! : setting);
  };
  return {
    get: (setting) => given.get(keyOf(setting)) || undefined,
    refuse: (setting, problem) => refuse(keyOf(setting), `${keyOf(setting)} ${problem}.`),
  };
}

function saslListener(given: SettingTexts, name: string, refuse: Refuse): SaslListener {
  const layers = givenLayers(given);
  const settings = settingsForListener(layers, name);
  const enabled = [...new Set(settings[ENABLED].map((mechanism) => mechanism.toUpperCase()))];
  if (enabled.length === 0 || !enabled.every(isMechanism)) {
    const key = [prefixed(name, ENABLED), ENABLED].find((each) => given.has(each));
    const lacking = enabled.find((mechanism) => !isMechanism(mechanism));
    const asked = lacking === undefined ? "no mechanism" : `${quoted(lacking)}, which Tailrace does not have`;
    return refuse(
      key ?? "listeners",
      `${key ?? `${ENABLED}, by default,`} gives the listener ${name} ${asked}; choose among ${MECHANISMS.join(", ")}.`,
    );
  }
  return {
    name,
    mechanisms: enabled.map((mechanism) =>
      mechanismConfig(
        mechanism,
        settingsForListener(layers, name, mechanism),
        sourceFor(given, name, mechanism, refuse),
      ),
    ),
    maxUnauthenticatedBytes: Math.min(settings["sasl.server.max.receive.size"], settings["socket.request.max.bytes"]),
    timeoutMs: settings["sasl.server.authentication.timeout.ms"],
    failureDelayMs: settings["connection.failed.authentication.delay.ms"],
  };
}

function mechanismConfig(name: Mechanism, settings: BrokerSettings, source: SettingSource): MechanismConfig {
  const maxSessionMs = Math.max(0, settings["connections.max.reauth.ms"]);
  const jaas = jaasOf(source);
  if (name === "OAUTHBEARER") return { name, maxSessionMs, ...tokenConfig(settings, source) };
  if (name !== "PLAIN") return { name, maxSessionMs };
  const options = jaas?.module === LOGIN_MODULES.PLAIN ? [...jaas.options] : [];
  const passwords = new Map(
    options.flatMap(([key, value]) => (key.startsWith(USER) ? [[key.slice(USER.length), value]] : [])),
  );
  if (passwords.size === 0) {
    source.refuse(JAAS, `must name ${LOGIN_MODULES.PLAIN} and give the users of PLAIN, as user_<name>="<password>"`);
  }
  if (passwords.has("") || [...passwords.values()].includes("")) source.refuse(JAAS, "has an empty user or password");
  return { name, maxSessionMs, passwords };
}

function tokenConfig(settings: BrokerSettings, source: SettingSource): { keys: KeySetSettings; rules: TokenRules } {
  const url =
    settings["sasl.oauthbearer.jwks.endpoint.url"] ??
    source.refuse(
      "sasl.oauthbearer.jwks.endpoint.url",
      "must be set for OAUTHBEARER, which accepts only signed tokens",
    );
  const issuer = settings["sasl.oauthbearer.expected.issuer"] || undefined;
  const audiences = settings["sasl.oauthbearer.expected.audience"];
  for (const [claim, isSet] of [
    ["issuer", issuer !== undefined],
    ["audience", audiences.length > 0],
  ] as const) {
    const waiver = `sasl.oauthbearer.allow.unverified.${claim}` as const;
    if (isSet || settings[waiver]) continue;
    source.refuse(`sasl.oauthbearer.expected.${claim}`, `must be set for OAUTHBEARER, unless ${waiver} is true`);
  }
  return {
    keys: {
      url,
      tls: providerTlsOf(source),
      refreshMs: settings["sasl.oauthbearer.jwks.endpoint.refresh.ms"],
      retryBackoffMs: settings["sasl.oauthbearer.jwks.endpoint.retry.backoff.ms"],
      maxRetryBackoffMs: settings["sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms"],
    },
    rules: {
      issuer,
      audiences: audiences.length > 0 ? audiences : undefined,
      skewSeconds: settings["sasl.oauthbearer.clock.skew.seconds"],
      subjectClaim: settings["sasl.oauthbearer.sub.claim.name"],
    },
  };
}
