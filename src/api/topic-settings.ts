import type { Description } from "../config/describe.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { TopicImage } from "../metadata/image.ts";
import { minInSync } from "../metadata/min-in-sync.ts";

const MIN_IN_SYNC = "min.insync.replicas";

/** A topic's settings. Where nobody has set the minimum ISR, it is the one in force for the first partition. */
export function describeSettings(config: LiveConfig, { configs, partitions }: TopicImage): Description[] {
  const described = config.describeTopic(configs);
  const settings = config.topic(configs);
  if (settings[MIN_IN_SYNC] !== null) return described;
  const value = String(minInSync(settings, partitions[0]!));
  return described.map((setting) =>
    setting.name === MIN_IN_SYNC
      ? { ...setting, value, synonyms: setting.synonyms.map((synonym) => ({ ...synonym, value })) }
      : setting,
  );
}
