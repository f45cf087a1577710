import type { TopicSettings } from "../config/topic-settings.ts";

export function isDeleting(settings: TopicSettings): boolean {
  return settings["cleanup.policy"].includes("delete");
}

/** A change of the brokers' default is the one way in which a tiered topic can come by that policy. */
export function isCompacted(settings: TopicSettings): boolean {
  return settings["cleanup.policy"].includes("compact") && !settings["remote.storage.enable"];
}

const POLICY_SETTINGS = [
  "cleanup.policy",
  "remote.storage.enable",
  "retention.ms",
  "retention.bytes",
  "min.cleanable.dirty.ratio",
  "min.compaction.lag.ms",
  "max.compaction.lag.ms",
] as const;

/** Differs whenever the settings that decide what is due differ. */
export function policyKey(settings: TopicSettings): string {
  return POLICY_SETTINGS.map((name) => settings[name]).join("/");
}
