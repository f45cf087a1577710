import { Errors, Refusal } from "../protocol/errors.ts";
import { foreignKindOf, IDLE_DYNAMIC_SETTINGS } from "./foreign-settings.ts";
import { resolveTopic } from "./layers.ts";
import { brokerRow, withLowerPrefix } from "./listener-settings.ts";
import { checkLockout } from "./quota-settings.ts";
import { quoted, type SettingTexts, valueProblem } from "./setting.ts";
import { type TierFacts, tieringProblem } from "./tier-rules.ts";
import { TOPIC_SETTINGS, type TopicSettings } from "./topic-settings.ts";

/** Checks the whole of a topic's overrides. */
export function checkTopic(
  defaults: TopicSettings,
  overrides: ReadonlyMap<string, string | null>,
  tierFacts: TierFacts,
): Refusal | undefined {
  for (const [name, text] of overrides) {
    const problem = overrideProblem(name, text);
    if (problem !== undefined) return new Refusal(Errors.INVALID_CONFIG, problem);
  }
  const settings = resolveTopic(defaults, overrides as SettingTexts);
  const problem = tieringProblem(settings, tierFacts);
  if (problem !== undefined) return new Refusal(Errors.INVALID_CONFIG, problem);
  const { "min.compaction.lag.ms": least, "max.compaction.lag.ms": most } = settings;
  if (least <= most) return undefined;
  return new Refusal(
    Errors.INVALID_CONFIG,
    `min.compaction.lag.ms (${least}) is above max.compaction.lag.ms (${most}).`,
  );
}

function overrideProblem(name: string, text: string | null): string | undefined {
  const row = TOPIC_SETTINGS.get(name);
  if (row === undefined) return `${quoted(name)} is not a topic setting.`;
  return text === null ? `${name} needs a value.` : valueProblem(name, row.type, text);
}

/** Checks what would be set at run time for one broker, or for all. Kafka's code for a bad value differs from a topic's. */
export function checkDynamic(settings: SettingTexts): Refusal | undefined {
  for (const [name, text] of settings) {
    const problem = dynamicProblem(name, text);
    if (problem !== undefined) return new Refusal(Errors.INVALID_REQUEST, problem);
  }
  return checkLockout(settings);
}

function dynamicProblem(name: string, text: string): string | undefined {
  if (name !== withLowerPrefix(name)) return `${quoted(name)} must be in lower case.`;
  const row = brokerRow(name);
  if (row !== undefined && !row.dynamic) return `${name} cannot be changed while the broker runs.`;
  const type = row?.type ?? IDLE_DYNAMIC_SETTINGS.get(name);
  if (type !== undefined) return valueProblem(name, type, text);
  return `${quoted(name)} ${foreignKindOf(name) ? "is a Kafka setting that this broker lacks" : "is not a broker setting"}.`;
}

/** The names among run-time broker settings that are stored, but that the broker does not act on in full. */
export function unenforcedBrokerSettings(names: readonly string[]): string[] {
  return names.filter((name) => brokerRow(name)?.effect !== "full");
}
