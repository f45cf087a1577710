// The settings that one group can have of its own, in place of the broker's.
import { Source } from "../protocol/config-codes.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import type { BrokerSettings } from "./broker-settings.ts";
import { type Description, description } from "./describe.ts";
import { GROUP_BROKER_TABLE } from "./group-settings.ts";
import { candidatesFor, type Layers, NO_SETTINGS } from "./layers.ts";
import { quoted, type Setting, type SettingTexts, valueProblem } from "./setting.ts";
import { int } from "./value-types.ts";

const STEMS = ["session.timeout.ms", "heartbeat.interval.ms", "assignment.interval.ms"] as const;

type Stem = (typeof STEMS)[number];

/** Each has the row of the broker setting that gives its default, and the broker sets its bounds too. */
export const GROUP_SETTINGS: ReadonlyMap<string, Setting> = new Map(
  STEMS.map((stem) => [`consumer.${stem}`, GROUP_BROKER_TABLE[`group.consumer.${stem}`]]),
);

function boundsOf(broker: BrokerSettings, stem: Stem): [min: number, max: number] {
  return [broker[`group.consumer.min.${stem}`], broker[`group.consumer.max.${stem}`]];
}

/** A group's own value is kept within the bounds, which may have changed since it was set. */
export function groupSetting(broker: BrokerSettings, overrides: SettingTexts, stem: Stem): number {
  const text = overrides.get(`consumer.${stem}`);
  if (text === undefined) return broker[`group.consumer.${stem}`];
  const [min, max] = boundsOf(broker, stem);
  return Math.min(max, Math.max(min, Number(text)));
}

/** Checks the whole of a group's overrides. */
export function checkGroup(broker: BrokerSettings, overrides: SettingTexts): Refusal | undefined {
  for (const [name, text] of overrides) {
    const problem = overrideProblem(broker, name, text);
    if (problem !== undefined) return new Refusal(Errors.INVALID_CONFIG, problem);
  }
  const problem = heartbeatProblem(broker, overrides);
  return problem === undefined ? undefined : new Refusal(Errors.INVALID_CONFIG, problem);
}

function overrideProblem(broker: BrokerSettings, name: string, text: string): string | undefined {
  const stem = STEMS.find((known) => name === `consumer.${known}`);
  if (stem === undefined) return `${quoted(name)} is not one of ${[...GROUP_SETTINGS.keys()].join(", ")}.`;
  return valueProblem(name, int(...boundsOf(broker, stem)), text);
}

/** Members that report no more often than their sessions end would be removed again and again. */
export function heartbeatProblem(broker: BrokerSettings, overrides = NO_SETTINGS): string | undefined {
  const intervalMs = groupSetting(broker, overrides, "heartbeat.interval.ms");
  const timeoutMs = groupSetting(broker, overrides, "session.timeout.ms");
  if (intervalMs < timeoutMs) return undefined;
  return `A consumer group's heartbeat interval (${intervalMs} ms) must be below its session timeout (${timeoutMs} ms).`;
}

export function describeGroup(layers: Layers, overrides: SettingTexts): Description[] {
  return Array.from(GROUP_SETTINGS, ([name, { type, help }]) => {
    const text = overrides.get(name);
    const own = text === undefined ? [] : [{ name, value: type.spell(text), source: Source.GROUP }];
    const synonyms = [...own, ...candidatesFor(layers, `group.${name}`)];
    const value = type.spell(synonyms[0]!.value);
    return description({ name, value, readOnly: false, synonyms, kind: type.kind, documentation: help });
  });
}
