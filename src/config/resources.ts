import { ResourceType } from "../protocol/config-codes.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { quoted } from "./setting.ts";
import { int } from "./value-types.ts";

const KNOWN_TYPES: ReadonlySet<number> = new Set(Object.values(ResourceType));

const WHY_UNSERVED: ReadonlyMap<number, string> = new Map([
  [ResourceType.CLIENT_METRICS, "This broker collects no client metrics."],
  [ResourceType.BROKER_LOGGER, "Only IncrementalAlterConfigs changes a log level."],
]);

export const NO_GROUP_ID = new Refusal(Errors.INVALID_REQUEST, "Defaults for all groups are set on the brokers.");

export function isResourceType(type: number): boolean {
  return KNOWN_TYPES.has(type);
}

export function unservedResourceType(type: number): Refusal {
  return new Refusal(
    Errors.INVALID_REQUEST,
    WHY_UNSERVED.get(type) ?? `There is no such thing as resource type ${type}.`,
  );
}

/** A broker answers only for itself; clients route by the name. */
export function checkBrokerName(name: string, nodeId: number): Refusal | undefined {
  if (int().parse(name) === nodeId) return undefined;
  return new Refusal(Errors.INVALID_REQUEST, `This is broker ${nodeId}, not ${quoted(name)}.`);
}
