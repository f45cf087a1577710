import type { TopicSettings } from "../config/topic-settings.ts";

export function isDeleting(settings: TopicSettings): boolean {
  return settings["cleanup.policy"].includes("delete");
}

export function isCompacted(settings: TopicSettings): boolean {
  return settings["cleanup.policy"].includes("compact");
}

const POLICY_SETTINGS = [
  "cleanup.policy",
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
