import { ResourceType } from "../protocol/config-codes.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { quoted } from "./setting.ts";
import { int } from "./value-types.ts";

const KNOWN_TYPES: ReadonlySet<number> = new Set(Object.values(ResourceType));

export const NO_GROUP_ID = new Refusal(Errors.INVALID_REQUEST, "Defaults for all groups are set on the brokers.");

export function isResourceType(type: number): boolean {
  return KNOWN_TYPES.has(type);
}

export function unservedResourceType(type: number): Refusal {
  const reason = isResourceType(type) ? "This broker does not support that for" : "There is no such thing as";
  return new Refusal(Errors.INVALID_REQUEST, `${reason} resource type ${type}.`);
}

/** A broker answers only for itself; clients route by the name. */
export function checkBrokerName(name: string, nodeId: number): Refusal | undefined {
  if (int().parse(name) === nodeId) return undefined;
  return new Refusal(Errors.INVALID_REQUEST, `This is broker ${nodeId}, not ${quoted(name)}.`);
}
