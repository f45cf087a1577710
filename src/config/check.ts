import { Errors, Refusal } from "../protocol/errors.ts";
import { resolveTopic } from "./layers.ts";
import { quoted, type SettingTexts, valueProblem } from "./setting.ts";
import { TOPIC_SETTINGS, type TopicSettings } from "./topic-settings.ts";

/** Why values that are each valid do not go together, if they do not. */
export function conflictIn(topic: TopicSettings): string | undefined {
  const [least, most] = [topic["min.compaction.lag.ms"], topic["max.compaction.lag.ms"]];
  return least > most ? `The minimum compaction lag (${least} ms) is above the maximum (${most} ms).` : undefined;
}

/** Checks the whole of a topic's overrides. */
export function checkTopic(
  defaults: TopicSettings,
  overrides: ReadonlyMap<string, string | null>,
): Refusal | undefined {
  for (const [name, text] of overrides) {
    const problem = overrideProblem(name, text);
    if (problem !== undefined) return new Refusal(Errors.INVALID_CONFIG, problem);
  }
  const conflict = conflictIn(resolveTopic(defaults, overrides as SettingTexts));
  return conflict === undefined ? undefined : new Refusal(Errors.INVALID_CONFIG, conflict);
}

function overrideProblem(name: string, text: string | null): string | undefined {
  const row = TOPIC_SETTINGS.get(name);
  if (row === undefined) return `${quoted(name)} is not a topic setting.`;
  return text === null ? `${name} needs a value.` : valueProblem(name, row.type, text);
}
