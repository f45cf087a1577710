import { tally } from "../base/maps.ts";
import { mapInSteps } from "../base/steps.ts";
import { applyEdits, changesBetween, checkEdits, type Edit } from "../config/alter.ts";
import { BROKER_SETTINGS } from "../config/broker-settings.ts";
import { checkDynamic, unenforcedBrokerSettings } from "../config/check.ts";
import { prefixed } from "../config/listener-settings.ts";
import { checkLetsIn } from "../config/quota-settings.ts";
import { checkGroup, GROUP_SETTINGS } from "../config/group-configs.ts";
import { NO_SETTINGS } from "../config/layers.ts";
import { checkBrokerName, NO_GROUP_ID, unservedResourceType } from "../config/resources.ts";
import type { SettingTexts } from "../config/setting.ts";
import { turnsTieringOn } from "../config/tier-rules.ts";
import { TOPIC_SETTINGS } from "../config/topic-settings.ts";
import type { MetadataImage } from "../metadata/image.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import { checkTopicName, isInternalTopic, NO_SUCH_TOPIC } from "../metadata/topic-names.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { ResourceType } from "../protocol/config-codes.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import type { AlterConfigs } from "../protocol/messages/alter-configs.ts";
import type { Access } from "../security/acl/access.ts";
import { checkConfigRight, type ConfigRight } from "./config-rights.ts";
import { changeLogLevel } from "./log-level.ts";
import type { Services } from "./services.ts";
import { checkTlsChange, isTlsSetting } from "./tls-changes.ts";

interface Alteration {
  readonly resourceType: number;
  readonly resourceName: string;
  readonly configs: readonly Edit[];
}

/** Whether the edits apply to what a resource has, or take its place. */
type Mode = "edit" | "replace";

type Outcome = Extract<MetadataRecord, { type: "configs" }> | Refusal;

const NAMED_TWICE = new Refusal(Errors.INVALID_REQUEST, "The request names this resource more than once.");
const NO_TOPIC_NAME = new Refusal(Errors.INVALID_REQUEST, "Defaults for all topics are set on the brokers.");

/** Both alter APIs. Each resource changes wholly or not at all, whatever becomes of the others. */
export async function changeConfigs(
  { resources, validateOnly }: { resources: readonly Alteration[]; validateOnly: boolean },
  mode: Mode,
  services: Services,
  access: Access<ConfigRight<"alter-configs">>,
): Promise<ResponseOf<typeof AlterConfigs>> {
  const keys = resources.map((resource) => keyOf(resource, services.nodeId));
  const counts = new Map<string, number>();
  for (const key of keys) tally(counts, key, 1);
  const refusals = resources.map((resource, index) => {
    if (counts.get(keys[index]!)! > 1) return NAMED_TWICE;
    const isUnserved = resource.resourceType === ResourceType.BROKER_LOGGER && mode === "replace";
    return isUnserved
      ? unservedResourceType(resource.resourceType)
      : checkConfigRight(access, "alter-configs", resource);
  });
  const isLogLevel = (type: number): boolean => type === ResourceType.BROKER_LOGGER && mode === "edit";
  for (const [index, resource] of resources.entries()) {
    if (isLogLevel(resource.resourceType)) {
      refusals[index] ??=
        checkBrokerName(resource.resourceName, services.nodeId) ??
        changeLogLevel(resource.configs, validateOnly, services.host.logger);
    }
    if (resource.resourceType === ResourceType.BROKER) refusals[index] ??= await tryTls(resource, mode, services);
  }

  const result = await services.metadata.tryChange(function* (image) {
    const outcomes = yield* mapInSteps(
      resources,
      (resource, index) => refusals[index] ?? decide(resource, mode, image, services),
    );
    const records = validateOnly
      ? []
      : outcomes.flatMap((o) => (o instanceof Refusal || o.changes.length === 0 ? [] : o));
    return { records, result: outcomes };
  });

  const outcomes = result instanceof Refusal ? refusals.map((refusal) => refusal ?? result) : result;
  if (!validateOnly) for (const outcome of outcomes) warnIfIdle(outcome, services);
  // Even a change to the same value reloads the key stores, but one that is refused must not.
  if (outcomes.some((it) => !(it instanceof Refusal) && it.resource.kind === "broker")) await services.tls?.refresh();
  return {
    responses: resources.map(({ resourceType, resourceName }, index) => {
      // A log level is no metadata, so it stands whatever the store has answered.
      const outcome = isLogLevel(resourceType) ? refusals[index] : outcomes[index];
      const refusal = outcome instanceof Refusal ? outcome : undefined;
      return { resourceType, resourceName, error: refusal?.error, errorMessage: refusal?.errorMessage };
    }),
  };
}

/** "1" and "01" name the same broker. */
function keyOf({ resourceType, resourceName }: Alteration, nodeId: number): string {
  const isThisBroker = resourceType === ResourceType.BROKER && checkBrokerName(resourceName, nodeId) === undefined;
  return `${resourceType}:${isThisBroker ? nodeId : resourceName}`;
}

function decide(alteration: Alteration, mode: Mode, image: MetadataImage, { config, nodeId }: Services): Outcome {
  const { resourceType, resourceName: name, configs: edits } = alteration;
  const malformed = checkEdits(edits);
  if (malformed !== undefined) return malformed;
  const base = (before: SettingTexts): SettingTexts => (mode === "edit" ? before : NO_SETTINGS);

  if (resourceType === ResourceType.TOPIC) {
    const topic = image.topicsByName.get(name);
    const after = applyEdits(base(topic?.configs ?? NO_SETTINGS), edits, TOPIC_SETTINGS);
    if (after instanceof Refusal) return after;
    // As in Kafka, a bad value is reported ahead of a missing topic.
    const facts = { isInternal: isInternalTopic(name), wasTiered: turnsTieringOn(topic?.configs ?? NO_SETTINGS) };
    const refusal = (name === "" ? NO_TOPIC_NAME : checkTopicName(name)) ?? config.checkTopic(after, facts);
    if (refusal !== undefined || topic === undefined) return refusal ?? NO_SUCH_TOPIC;
    return {
      type: "configs",
      resource: { kind: "topic", id: topic.id },
      changes: changesBetween(topic.configs, after),
    };
  }

  if (resourceType === ResourceType.GROUP) {
    if (name === "") return NO_GROUP_ID;
    const before = image.groupConfigs(name);
    const after = applyEdits(base(before), edits, GROUP_SETTINGS);
    if (after instanceof Refusal) return after;
    const resource = { kind: "group", groupId: name } as const;
    return checkGroup(config.broker, after) ?? { type: "configs", resource, changes: changesBetween(before, after) };
  }

  if (resourceType !== ResourceType.BROKER) return unservedResourceType(resourceType);
  const misdirected = name === "" ? undefined : checkBrokerName(name, nodeId);
  if (misdirected !== undefined) return misdirected;
  const resource = { kind: "broker", nodeId: name === "" ? null : nodeId } as const;
  const before = image.brokerConfigs(resource.nodeId);
  const after = applyEdits(base(before), edits, BROKER_SETTINGS);
  if (after instanceof Refusal) return after;
  const refusal =
    checkDynamic(after) ?? checkLetsIn(after, prefixed(config.interBrokerListener.name, "max.connections"));
  return refusal ?? { type: "configs", resource, changes: changesBetween(before, after) };
}

/** Keys are read and tried before their settings are stored. */
async function tryTls(alteration: Alteration, mode: Mode, services: Services): Promise<Refusal | undefined> {
  const { image } = services.metadata;
  const outcome = decide(alteration, mode, image, services);
  if (outcome instanceof Refusal)
    return alteration.configs.some(({ name }) => isTlsSetting(name)) ? outcome : undefined;
  const names = [...alteration.configs.map(({ name }) => name), ...outcome.changes.map(([name]) => name)];
  const before = mode === "edit" ? image.brokerConfigs(services.nodeId) : NO_SETTINGS;
  const after = applyEdits(before, alteration.configs, BROKER_SETTINGS) as SettingTexts;
  return checkTlsChange(names.filter(isTlsSetting), alteration.resourceName === "" ? undefined : after, services);
}

function warnIfIdle(outcome: Outcome, { host }: Services): void {
  if (outcome instanceof Refusal || outcome.resource.kind !== "broker") return;
  const idle = unenforcedBrokerSettings(outcome.changes.flatMap(([name, value]) => (value === null ? [] : name)));
  if (idle.length > 0) host.logger.warn(`These broker settings are stored, but not acted on: ${idle.join(", ")}.`);
}
