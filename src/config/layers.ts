import { Source } from "../protocol/config-codes.ts";
import { BROKER_SETTINGS, BROKER_TABLE, type BrokerSettings } from "./broker-settings.ts";
import type { SettingTexts } from "./setting.ts";
import { TOPIC_SETTINGS, type TopicSetting, type TopicSettings } from "./topic-settings.ts";

/** The broker settings that have been given, by who gave them. Each layer hides those below it. */
export interface Layers {
  readonly thisBroker: SettingTexts;
  readonly clusterDefaults: SettingTexts;
  readonly given: SettingTexts;
  /** Takes the place of the tables' defaults. */
  readonly builtIn: SettingTexts;
}

/** One place that gives a setting a value. */
export interface Candidate {
  readonly name: string;
  readonly value: string;
  readonly source: Source;
}

export const NO_SETTINGS: SettingTexts = new Map();

/** The layers of a start, before any change at run time. */
export function givenLayers(given: SettingTexts): Layers {
  return { given, clusterDefaults: NO_SETTINGS, thisBroker: NO_SETTINGS, builtIn: NO_SETTINGS };
}

/** The defaults that differ between a lone broker and a member of a cluster. */
export const CLUSTER_BUILT_IN: SettingTexts = new Map([
  ["default.replication.factor", "3"],
  ["min.insync.replicas", "2"],
  ["group.initial.rebalance.delay.ms", "3000"],
]);

/** Every value that the layers hold for a broker setting, under any of its synonyms. The first one wins. */
export function candidatesFor(layers: Layers, setting: string): Candidate[] {
  const names = BROKER_SETTINGS.get(setting)?.synonyms ?? [setting];
  const found: Candidate[] = [];
  const collect = (source: Source, valueOf: (name: string) => string | null | undefined): void => {
    for (const name of names) {
      const value = valueOf(name);
      if (typeof value === "string") found.push({ name, value, source });
    }
  };
  collect(Source.THIS_BROKER, (name) => layers.thisBroker.get(name));
  collect(Source.CLUSTER_DEFAULT, (name) => layers.clusterDefaults.get(name));
  collect(Source.STATIC, (name) => layers.given.get(name));
  collect(Source.DEFAULT, (name) => layers.builtIn.get(name) ?? BROKER_SETTINGS.get(name)?.defaultText);
  return found;
}

/** Whether anybody has given the broker setting a value. */
export function isSet(layers: Layers, setting: string): boolean {
  return candidatesFor(layers, setting).some(({ source }) => source !== Source.DEFAULT);
}

/** The winning text of a broker setting, in the unit of its first synonym. */
function brokerText(layers: Layers, setting: string): string | null {
  const [winner] = candidatesFor(layers, setting);
  if (winner === undefined) return null;
  const scale = BROKER_SETTINGS.get(winner.name)!.scale ?? 1;
  if (scale === 1) return winner.value;
  const count = BigInt(winner.value);
  return count < 0 ? "-1" : String(count * BigInt(scale));
}

/** What a topic gets where it does not override the setting. */
export function topicDefaultText(layers: Layers, row: TopicSetting): string | null {
  return row.broker === undefined ? row.defaultText : brokerText(layers, row.broker);
}

export function resolveBroker(layers: Layers): BrokerSettings {
  const topicDefaults = [...TOPIC_SETTINGS.values()].flatMap(({ broker }) => broker ?? []);
  const entries = [...Object.keys(BROKER_TABLE), ...topicDefaults].map((name) => {
    const text = brokerText(layers, name);
    return [name, text === null ? null : BROKER_SETTINGS.get(name)!.type.parse(text)];
  });
  return Object.fromEntries(entries) as BrokerSettings;
}

export function resolveTopicDefaults(layers: Layers): TopicSettings {
  const entries = [...TOPIC_SETTINGS].map(([name, row]) => {
    const text = name === "min.insync.replicas" && !isSet(layers, name) ? null : topicDefaultText(layers, row);
    return [name, text === null ? null : row.type.parse(text)];
  });
  return Object.fromEntries(entries) as TopicSettings;
}

/** The defaults with a topic's overrides on top. */
export function resolveTopic(defaults: TopicSettings, overrides: SettingTexts): TopicSettings {
  const values: Record<string, unknown> = { ...defaults };
  for (const [name, text] of overrides) {
    const value = TOPIC_SETTINGS.get(name)?.type.parse(text);
    if (value !== undefined) values[name] = value;
  }
  values["segment.bytes"] = values["internal.segment.bytes"] ?? values["segment.bytes"];
  return values as TopicSettings;
}
