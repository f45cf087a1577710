// The settings that were changed at run time. Only names are reported, as a value may be a secret.
import { checkDynamic, checkTopic } from "../config/check.ts";
import { checkGroup } from "../config/group-configs.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { SettingTexts } from "../config/setting.ts";
import { turnsTieringOn } from "../config/tier-rules.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import { ResourceType } from "../protocol/config-codes.ts";
import type { Refusal } from "../protocol/errors.ts";
import type { Findings } from "./findings.ts";
import type { ClusterState } from "./kafka/cluster-state.ts";

const UNSUPPORTED = "Settings that Tailrace lacks, or does not allow that value for, are left out";
const OF_LISTENERS = "Run-time settings of listeners and their security are left out; put them in the config file";
const OF_OTHERS = "Run-time settings of single brokers are left out, but for the broker of the first directory";
/** They throttle a reassignment between Kafka's brokers. */
const OBSOLETE = /^(leader|follower)\.replication\.throttled\./;
const UNTIERED = { hasStore: false, isInternal: false, wasTiered: false };
const TIMESTAMP_DIFFERENCE = "message.timestamp.difference.max.ms";

/** Keeps what passes the check, together with what it has kept so far. */
function sift(
  given: SettingTexts,
  owner: string,
  findings: Findings,
  check: (settings: SettingTexts) => Refusal | undefined,
): Map<string, string> {
  const wanted = new Map([...given].filter(([name]) => !OBSOLETE.test(name)));
  if (check(wanted) === undefined) return wanted;
  const kept = new Map<string, string>();
  for (const [name, text] of wanted) {
    if (check(kept.set(name, text)) === undefined) continue;
    kept.delete(name);
    findings.note(UNSUPPORTED, `${name} of ${owner}`);
  }
  return kept;
}

export function topicSettings(name: string, given: SettingTexts, config: LiveConfig, findings: Findings): SettingTexts {
  const settings = new Map(given);
  // Kafka 4 has a setting for each direction in its place (KIP-937).
  const difference = settings.get(TIMESTAMP_DIFFERENCE);
  for (const newer of difference === undefined
    ? []
    : ["message.timestamp.before.max.ms", "message.timestamp.after.max.ms"]) {
    settings.set(newer, settings.get(newer) ?? difference!);
  }
  settings.delete(TIMESTAMP_DIFFERENCE);
  if (turnsTieringOn(given)) {
    settings.delete("remote.storage.enable");
    findings.note("Tiering is turned off; set remote.log.storage.url, and then remote.storage.enable again", name);
  }
  return sift(settings, name, findings, (some) => checkTopic(config.topic(new Map()), some, UNTIERED));
}

/** Brings `config` up to date with the brokers' settings too. The given Kafka node's own become ours. */
export function brokerAndGroupSettings(
  state: ClusterState,
  kafkaNodeId: number,
  config: LiveConfig,
  findings: Findings,
): MetadataRecord[] {
  const ofBroker = (resource: string, owner: string): SettingTexts => {
    const given = [...(state.settingsOf(ResourceType.BROKER).get(resource) ?? [])].filter(([name, text]) => {
      const isOfListener = /^(listener|advertised\.listeners|ssl\.|sasl\.|principal\.)/.test(name);
      if (isOfListener) findings.note(OF_LISTENERS, `${name} of ${owner}`);
      // Kafka 4.1 stores this default by itself. It would keep ours from rising with the replicas.
      return !isOfListener && !(name === "min.insync.replicas" && text === "1");
    });
    return sift(new Map(given), owner, findings, checkDynamic);
  };
  const [ofAll, ofOne] = [ofBroker("", "all brokers"), ofBroker(String(kafkaNodeId), `broker ${kafkaNodeId}`)];
  for (const [resource, given] of state.settingsOf(ResourceType.BROKER)) {
    if (resource === "" || resource === String(kafkaNodeId)) continue;
    for (const name of given.keys())
      if (!OBSOLETE.test(name)) findings.note(OF_OTHERS, `${name} of broker ${resource}`);
  }
  config.update(ofAll, ofOne);
  const records: MetadataRecord[] = [
    { type: "configs", resource: { kind: "broker", nodeId: null }, changes: [...ofAll] },
    { type: "configs", resource: { kind: "broker", nodeId: config.broker["node.id"] }, changes: [...ofOne] },
  ];
  for (const [groupId, given] of state.settingsOf(ResourceType.GROUP)) {
    const kept = sift(given, `group ${groupId}`, findings, (some) => checkGroup(config.broker, some));
    records.push({ type: "configs", resource: { kind: "group", groupId }, changes: [...kept] });
  }
  for (const [name, given] of state.settingsOf(ResourceType.CLIENT_METRICS)) {
    if (given.size > 0) findings.note("Subscriptions to client metrics are left out", name);
  }
  return records;
}

/** For an import that was given no config file. */
export function noteDeletingDefaults(config: LiveConfig, findings: Findings): void {
  const heading =
    "Kafka's server.properties is not in its directories. If it kept records or offsets for longer than these would, give it with --config";
  const defaults = config.topic(new Map());
  findings.note(heading, `log.cleanup.policy=${defaults["cleanup.policy"].join()}`);
  findings.note(heading, `log.retention.ms=${defaults["retention.ms"]}`);
  findings.note(heading, `offsets.retention.minutes=${config.broker["offsets.retention.minutes"]}`);
}
