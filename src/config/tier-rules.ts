// Which combinations of a topic's settings tiering allows (KIP-405, KIP-950).
import type { SettingTexts } from "./setting.ts";
import type { TopicSettings } from "./topic-settings.ts";
import { bool } from "./value-types.ts";

export interface Retention {
  /** Negative for no limit. */
  readonly bytes: number;
  readonly ms: number;
}

/** What the rules need to know beyond the settings. */
export interface TierFacts {
  readonly hasStore: boolean;
  readonly isInternal: boolean;
  readonly wasTiered: boolean;
}

const AS_TOTAL = -2;

/** Only a topic's own setting can. */
export function turnsTieringOn(overrides: SettingTexts): boolean {
  return bool.parse(overrides.get("remote.storage.enable") ?? "false") === true;
}

export function totalRetention(settings: TopicSettings): Retention {
  return { bytes: settings["retention.bytes"], ms: settings["retention.ms"] };
}

export function localRetention(settings: TopicSettings): Retention {
  const { "local.retention.bytes": bytes, "local.retention.ms": ms } = settings;
  const total = totalRetention(settings);
  return { bytes: bytes === AS_TOTAL ? total.bytes : bytes, ms: ms === AS_TOTAL ? total.ms : ms };
}

export function tieringProblem(settings: TopicSettings, facts: TierFacts): string | undefined {
  if (!settings["remote.storage.enable"]) {
    if (!facts.wasTiered || settings["remote.log.delete.on.disable"]) return undefined;
    return (
      "Turning remote.storage.enable off deletes all that was uploaded. Set remote.log.delete.on.disable=true with " +
      "it, or keep the uploads readable and stop new ones with remote.log.copy.disable=true."
    );
  }
  if (!facts.hasStore) return "remote.storage.enable needs a store, and this broker has no remote.log.storage.url.";
  if (facts.isInternal) return "remote.storage.enable cannot be set on an internal topic.";
  if (settings["cleanup.policy"].includes("compact")) {
    return "remote.storage.enable cannot be set on a topic whose cleanup.policy has compact.";
  }
  return limitProblem(settings, "bytes") ?? limitProblem(settings, "ms");
}

function limitProblem(settings: TopicSettings, unit: keyof Retention): string | undefined {
  const [local, total] = [localRetention(settings)[unit], totalRetention(settings)[unit]];
  const lag = settings[`remote.copy.lag.${unit}`];
  if (total >= 0 && (local < 0 || local > total)) {
    return `local.retention.${unit} (${local}) keeps more than retention.${unit} (${total}).`;
  }
  if (local >= 0 && lag > local) return `remote.copy.lag.${unit} (${lag}) is above local.retention.${unit} (${local}).`;
  if (!settings["remote.log.copy.disable"] || local === total) return undefined;
  return `With remote.log.copy.disable, local.retention.${unit} must be -2 or equal retention.${unit}.`;
}
