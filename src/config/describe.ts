import { Source } from "../protocol/config-codes.ts";
import { BROKER_SETTINGS } from "./broker-settings.ts";
import { IDLE_DYNAMIC_SETTINGS } from "./foreign-settings.ts";
import { type Candidate, candidatesFor, type Layers, topicDefaultText } from "./layers.ts";
import { brokerRow } from "./listener-settings.ts";
import { documentationOf, type SettingTexts } from "./setting.ts";
import { TOPIC_SETTINGS, type TopicSetting } from "./topic-settings.ts";
import type { ValueKind } from "./value-types.ts";

/** A secret has no value. */
type Synonym = Omit<Candidate, "value"> & { readonly value: string | null };

/** A setting as clients are told of it. */
export interface Description {
  readonly name: string;
  readonly value: string | null;
  readonly source: Source;
  readonly readOnly: boolean;
  readonly isSensitive: boolean;
  /** Every place that gives it a value, the winner first. */
  readonly synonyms: readonly Synonym[];
  readonly kind: ValueKind;
  readonly documentation: string;
}

export function description(facts: Omit<Description, "source" | "isSensitive">): Description {
  const described = { ...facts, source: facts.synonyms[0]?.source ?? Source.DEFAULT, isSensitive: false };
  if (facts.kind !== "password") return described;
  const synonyms = facts.synonyms.map((synonym) => ({ ...synonym, value: null }));
  return { ...described, value: null, synonyms, isSensitive: true };
}

function describeTopicSetting(name: string, row: TopicSetting, text: string, synonyms: Synonym[]): Description {
  const { type } = row;
  const documentation = documentationOf(row);
  return description({ name, value: type.spell(text), readOnly: false, synonyms, kind: type.kind, documentation });
}

/** A topic with no overrides, by setting name. */
export function describeTopicDefaults(layers: Layers): Map<string, Description> {
  const defaults = new Map<string, Description>();
  for (const [name, row] of TOPIC_SETTINGS) {
    if (row.internal) continue;
    const synonyms = row.broker === undefined ? [] : candidatesFor(layers, row.broker);
    defaults.set(name, describeTopicSetting(name, row, topicDefaultText(layers, row)!, synonyms));
  }
  return defaults;
}

export function describeTopic(defaults: ReadonlyMap<string, Description>, overrides: SettingTexts): Description[] {
  const described: Description[] = [];
  for (const [name, row] of TOPIC_SETTINGS) {
    const text = overrides.get(name);
    const byDefault = defaults.get(name);
    if (text !== undefined) {
      const own = { name, value: row.type.spell(text), source: Source.TOPIC };
      described.push(describeTopicSetting(name, row, text, [own, ...(byDefault?.synonyms ?? [])]));
    } else if (byDefault !== undefined) described.push(byDefault);
  }
  return described;
}

/**
 * DescribeConfigs, unlike CreateTopics, begins a topic setting's synonyms at the broker setting in the same unit. So
 * with only `log.retention.hours` set, `retention.ms` has that value and still counts as a default, and tools do not
 * list it among a topic's changes.
 */
export function fromMainSynonym(described: Description): Description {
  const main = TOPIC_SETTINGS.get(described.name)?.broker;
  const own = described.synonyms.filter(({ source }) => source === Source.TOPIC);
  const inherited = startingAt(main, described.synonyms.slice(own.length));
  if (own.length + inherited.length === described.synonyms.length) return described;
  return description({ ...described, synonyms: [...own, ...inherited] });
}

function startingAt<T extends Synonym>(name: string | undefined, candidates: readonly T[]): readonly T[] {
  const first = candidates.findIndex((candidate) => candidate.name === name);
  return first < 0 ? [] : candidates.slice(first);
}

function describeBrokerSetting(name: string, candidates: readonly Candidate[]): Description | [] {
  const row = brokerRow(name);
  const type = row?.type ?? IDLE_DYNAMIC_SETTINGS.get(name);
  if (type === undefined) return [];
  const synonyms = startingAt(name, candidates);
  return description({
    name,
    value: synonyms[0] === undefined ? null : type.spell(synonyms[0].value),
    readOnly: row !== undefined && !row.dynamic,
    synonyms,
    kind: type.kind,
    documentation: row === undefined ? "A setting of Kafka's that has no effect here." : documentationOf(row),
  });
}

/** Every setting that the broker has, and any of Kafka's that was stored at run time. */
export function describeBroker(layers: Layers): Description[] {
  const names = new Set([
    ...BROKER_SETTINGS.keys(),
    ...layers.given.keys(),
    ...layers.clusterDefaults.keys(),
    ...layers.thisBroker.keys(),
  ]);
  return [...names].flatMap((name) => describeBrokerSetting(name, candidatesFor(layers, name)));
}

/** Only what has been set for all brokers at run time. */
export function describeClusterDefaults({ clusterDefaults }: Layers): Description[] {
  return [...clusterDefaults].flatMap(([name, value]) =>
    describeBrokerSetting(name, [{ name, value, source: Source.CLUSTER_DEFAULT }]),
  );
}

/** There is one logger, whose level starts at `logger.level`. */
export function describeLoggers(level: string): Description[] {
  const value = level === "silent" ? "OFF" : level.toUpperCase();
  const documentation = "Starts at logger.level.";
  const fixed = { source: Source.LOGGER, readOnly: false, isSensitive: false, synonyms: [] };
  return [{ name: "root", value, kind: "string", documentation, ...fixed }];
}
