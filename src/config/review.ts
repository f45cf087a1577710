import { createRequire } from "node:module";
import { BROKER_SETTINGS } from "./broker-settings.ts";
import { type ForeignKind, foreignKindOf, foreignSettings, withoutListener } from "./foreign-settings.ts";
import { brokerRow } from "./listener-settings.ts";
import { type Assignment, invalidConfig } from "./sources.ts";
import { TOPIC_SETTINGS } from "./topic-settings.ts";

// Only names appear in what this file says. The values of settings that are not ours may be secrets.

/**
 * Settings that would be unsafe to ignore, with the values at which they ask for nothing. The other security settings
 * act only through a mechanism or a way to get tokens that we lack, and those stop the start themselves.
 */
const DEMANDS = new Map<string, { harmless?: RegExp; lack: string }>([
  ["principal.builder.class", { harmless: /\.DefaultKafkaPrincipalBuilder$/, lack: "plug-ins that build principals" }],
  ["ssl.engine.factory.class", { harmless: /\.DefaultSslEngineFactory$/, lack: "TLS plug-ins" }],
  ["ssl.provider", { harmless: /^SunJSSE$/i, lack: "TLS plug-ins" }],
  ["security.providers", { lack: "TLS plug-ins" }],
  ["ssl.keymanager.algorithm", { harmless: /^((New)?SunX509|PKIX)$/i, lack: "TLS plug-ins" }],
  ["ssl.trustmanager.algorithm", { harmless: /^(SunX509|(Sun)?PKIX|X\.?509)$/i, lack: "TLS plug-ins" }],
  ["create.topic.policy.class.name", { lack: "policy plug-ins" }],
  ["alter.config.policy.class.name", { lack: "policy plug-ins" }],
]);

const HEADINGS: Record<ForeignKind, string> = {
  machinery: "These settings concern Kafka's JVM, KRaft or ZooKeeper, and have no effect",
  unbuilt: "These settings are for features that Tailrace does not have yet, and are not acted on",
  security: "These security settings are for features that Tailrace does not have, and have no effect",
};

/** Likely guesses that no spelling distance would lead to the right name. */
const MEANT = new Map([
  ["port", "listeners"],
  ["host.name", "listeners"],
  ["advertised.port", "advertised.listeners"],
  ["advertised.host.name", "advertised.listeners"],
  ["data.dir", "log.dirs"],
  ["log.level", "logger.level"],
]);

const MAX_UNKNOWN_NOTICES = 20;

/** Notices about the settings that will not do what they say. Throws `StartError` at one that cannot be ignored. */
export function reviewSettings(assignments: Iterable<Assignment>): string[] {
  const idle: Record<ForeignKind, string[]> = { machinery: [], unbuilt: [], security: [] };
  const unknown: Assignment[] = [];
  for (const assignment of assignments) {
    const effect = brokerRow(assignment.name)?.effect;
    if (effect === "full") continue;
    refuseDemand(assignment);
    const kind = effect === undefined ? foreignKindOf(assignment.name) : "unbuilt";
    if (kind === undefined) unknown.push(assignment);
    else idle[kind].push(assignment.name);
  }
  const unlisted = unknown.splice(MAX_UNKNOWN_NOTICES).length;
  return [
    ...Object.entries(idle).flatMap(([kind, names]) =>
      names.length === 0 ? [] : `${HEADINGS[kind as ForeignKind]}: ${names.join(", ")}.`,
    ),
    ...unknown.map(unknownNotice),
    ...(unlisted === 0 ? [] : [`${unlisted} more unknown settings are ignored.`]),
  ];
}

function refuseDemand({ name, text, origin }: Assignment): void {
  const demand = DEMANDS.get(withoutListener(name));
  if (demand === undefined || text === "" || demand.harmless?.test(text)) return;
  throw invalidConfig(origin, `${name} cannot be honoured, as Tailrace has no ${demand.lack} yet; remove it to start.`);
}

function unknownNotice({ name, text, origin }: Assignment): string {
  // A line of a key or a password that lost its continuation mark is read as a name.
  const looksLikeName = /^[\w.-]{1,120}$/.test(name) && (name.includes(".") || /[^=]/.test(text));
  if (!looksLikeName) return `${origin}: this is not of the form name=value, and is ignored.`;
  return `${origin}: ${name} is not a broker setting, and is ignored; the nearest is ${nearestName(name)}.`;
}

function nearestName(name: string): string {
  const { closest } = createRequire(import.meta.url)("fastest-levenshtein") as typeof import("fastest-levenshtein");
  const dotted = name.toLowerCase().replaceAll(/[_-]/g, ".");
  return (
    MEANT.get(dotted) ??
    TOPIC_SETTINGS.get(dotted)?.broker ??
    closest(withoutListener(dotted), [...BROKER_SETTINGS.keys(), ...foreignSettings().keys()])
  );
}
